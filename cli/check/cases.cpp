#include "check/cases.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "common/failure.hpp"
#include "common/text.hpp"

namespace headrace::cli::check {
namespace {

// The sizes steer each case to the kernel in its name. Compiling takes most of the time,
// and sizes and storages share a program where types do not, so a case has one type.
// Kernels whose thread blocks wait for each other come last, as the likeliest to freeze a machine.
constexpr auto all_cases = std::to_array<Case>({
    {"map",
     "-f map --expr 'y = max(a*x + b, 0)' --in x=f32:131x1028 b=f32:1028 a=2.0 "
     "--out y=f32:131x1028"},
    {"map-16-bit",
     "-f map --expr 'y = tanh(x)*b' --in x=f16:67x1031 b=bf16:67x1 "
     "--out y=f16:67x1031 --offset 1"},
    {"map-transposing",
     "-f map --expr 'y = a + b' --in a=f32:259x131 b=f32:259x131:1,0 "
     "--out y=f32:259x131 --offset 1"},
    {"map-transposing-u8", "-f map --expr 'y = x' --in x=u8:260x132:1,0 --out y=u8:260x132"},
    {"convert-fp8",
     "-f map --expr 'a = 500*x - 250; b = y' --in x=f32:10007 y=e4m3:10007 "
     "--out a=e4m3:10007 b=e5m2:10007 --offset 3"},
    {"reduce-rows",
     "-f reduce --expr 'y = sum(x*x)' --in x=f32:3x100003 --out y=f32:3 --axes 1 "
     "--offset 1"},
    {"reduce-columns",
     "-f reduce --expr 'y = sum(x)' --in x=f16:1031x132 --out y=f32:132 --axes 0"},
    {"scan-rows", "-f scan --expr 'y = sum(x)' --in x=f32:67x1031 --out y=f32:67x1031 --offset 1"},
    {"scan-columns",
     "-f scan --expr 'y = sum(x)' --in x=i32:20011x3 --out y=i32:20011x3 --axes 0 "
     "--exclusive"},
    {"pool-tiled", "-f pool --in x=f32:2x5x37x41 --window 3 --stride 2 --padding 1 --offset 1"},
    {"conv-depthwise",
     "-f conv --in x=f16:2x8x19x23:0,2,3,1 w=f16:8x1x3x3 bias=f16:8 --groups 8 "
     "--padding 1"},
    {"conv-direct",
     "-f conv --in x=f32:2x6x19x23 w=f32:4x3x3x5 --groups 2 --dilation 2 --offset 1"},

    {"constructors",
     "--suite random --lines odd --match 'full,eye u8,linspace,tril f32' "
     "--array_mib 0.3"},
    {"random-fills",
     "--suite random --lines odd --match 'bf16,i8 odd size,normal f32 odd pos' "
     "--array_mib 0.3"},
    {"random-engines",
     "--suite random --lines engines --match 'raw u32 threefry,raw u32 philox4x64' "
     "--array_mib 0.3"},
    {"random-f64", "--suite random --lines distributions --match 'normal f64' --array_mib 0.3",
     Need::f64},

    {"level1-maps", "-f axpy,rot -r s -n 10007 --alpha 1.5 --incx 2 --incy -3 --offset 1"},
    {"level1-folds", "-f dot,nrm2,iamax -r s -n 100003 --incx 2 --incy -3 --offset 1"},
    {"level1-f64", "-f dotc -r z -n 10007 --incx 2 --incy -3 --offset 1", Need::f64},

    {"product-dense",
     "-f gemv -r s -m 259,19 -n 4099 --transposeA N,T --alpha 1.5 --beta -0.5 "
     "--incx 2 --incy -3 --offset 1"},
    {"product-tile",
     "-f hpmv,hemv -r c -n 517 --uplo U,L --alpha 1.5 --alphai 0.5 --beta -0.5 "
     "--incx 2 --incy -3 --offset 1"},
    {"product-tile-f64", "-f tpmv -r d -n 517 --uplo U,L --diag N,U --incx -2 --offset 1",
     Need::f64},
    {"product-band",
     "-f sbmv,tbmv -r s -n 2053 -k 1,7 --uplo U,L --beta -0.5 --incx 2 --incy -3 "
     "--offset 1"},
    {"product-small-batch",
     "-f spmv_strided_batched -r s -n 5,19 --uplo U,L --batch_count 67 "
     "--beta -0.5 --incx 2 --incy -3 --offset 1"},
    {"product-triangle-batch",
     "-f symv_strided_batched -r s -n 19,67 --uplo U,L --batch_count 1031 --beta -0.5 --offset 1"},
    {"product-short-side",
     "-f gemv_strided_batched -r s -m 1031 -n 7 --transposeA N,T --batch_count 1499 --beta -0.5 "
     "--offset 1 --verify_sample 4096"},
    {"product-pointer-batch", "-f gemv_batched -r s -m 13 -n 19 --batch_count 67 --offset 1",
     Need::pointer_arrays},
    {"product-f16", "-f spmv -r f16_r -n 517 --beta -0.5 --incx 2 --offset 1"},
    {"product-bf16", "-f gemv -r bf16_r -m 264 -n 131 --beta -0.5 --incy -3"},
    {"update-tile",
     "-f hpr2,her2 -r c -n 259 --uplo U,L --alpha 1.5 --alphai 0.5 --incx 2 "
     "--incy -3 --offset 1"},
    {"update-flat", "-f ger -r s -m 19 -n 1031 --lda 21 --alpha 1.5 --incy -3 --offset 1"},
    {"update-small-batch",
     "-f spr_strided_batched -r s -n 19 --uplo U,L --batch_count 67 "
     "--alpha 1.5 --incx -2 --offset 1"},

    {"roof", "-f map --expr 'y = x' --in x=f32:33554432 --out y=f32:33554432", Need::nothing, true},

    {"solve-one-group",
     "-f trsv,tpsv -r s -n 101 --uplo U,L --transposeA N,T --diag N,U --incx -2 "
     "--offset 1"},
    {"solve-chained",
     "-f tpsv,tbsv -r s -n 517 -k 7 --uplo U,L --transposeA N,T --incx -2 "
     "--offset 1"},
    {"scan-chained", "-f scan --expr 'y = sum(x)' --in x=f32:300007 --out y=f32:300007"},
});

void append_words(std::vector<std::string>& words, std::string_view text) {
  bool is_quoted = false;
  words.emplace_back();
  for (const char letter : text) {
    if (letter == '\'') {
      is_quoted = !is_quoted;
    } else if (letter == ' ' && !is_quoted) {
      words.emplace_back();
    } else {
      words.back() += letter;
    }
  }
}

}  // namespace

std::vector<Case> matching_cases(std::string_view list) {
  if (list.empty()) return {all_cases.begin(), all_cases.end()};
  const auto holds = [](const Case& row, std::string_view part) {
    return !part.empty() && row.name.find(part) != std::string_view::npos;
  };
  const std::vector<std::string_view> parts = split(list, ',');
  for (const std::string_view part : parts) {
    if (std::ranges::any_of(all_cases, [&](const Case& row) { return holds(row, part); })) continue;
    std::vector<std::string_view> names(all_cases.size());
    std::ranges::transform(all_cases, names.begin(), &Case::name);
    stop("--match: {:?} is in none of {}", part, fmt::join(names, ", "));
  }
  std::vector<Case> chosen;
  for (const Case& row : all_cases) {
    if (std::ranges::any_of(parts, [&](std::string_view part) { return holds(row, part); })) {
      chosen.push_back(row);
    }
  }
  return chosen;
}

std::vector<std::string> arguments_of(const Case& chosen, const std::string& device) {
  std::vector<std::string> words{"bench", "--device", device};
  append_words(words, chosen.arguments);
  append_words(words, chosen.measures_roof ? "-i 3 -j 1" : "-i 1 -j 0 --warm");
  append_words(words, "-v 1 --format json");
  return words;
}

std::string command_line(const std::vector<std::string>& arguments) {
  std::string line = "headrace";
  for (const std::string& word : arguments) {
    line += word.find(' ') == std::string::npos ? " " + word : " '" + word + "'";
  }
  return line;
}

}  // namespace headrace::cli::check
