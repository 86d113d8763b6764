#include "blas/problem.hpp"

#include <strings.h>

#include <algorithm>
#include <array>
#include <string>

#include "common/failure.hpp"
#include "common/text.hpp"

namespace headrace::cli {
namespace {

struct Precision {
  Type type;
  const char* letter;
  const char* name;
};

constexpr std::array precisions{
    Precision{Type::f32, "s", "f32_r"}, Precision{Type::f64, "d", "f64_r"},
    Precision{Type::c32, "c", "f32_c"}, Precision{Type::c64, "z", "f64_c"},
    Precision{Type::f16, "h", "f16_r"}, Precision{Type::bf16, "b", "bf16_r"}};

const Precision& precision_of(Type type) {
  return *std::ranges::find(precisions, type, &Precision::type);
}

Index smallest_lda(const Problem& problem) {
  if (!problem.routine->has_lda()) return 0;
  if (problem.routine->storage == Storage::full) return std::max<Index>(problem.m, 1);
  return problem.k + problem.kl + problem.ku + 1;
}

VectorLayout vector_layout(Index length, Index increment, std::optional<Index> stride,
                           Index members) {
  VectorLayout layout{.length = length, .increment = increment, .members = members};
  layout.stride = stride.value_or(layout.member_size());
  return layout;
}

/// Whether x has an element for each row of A, and y one for each column.
bool x_follows_rows(const Problem& problem) {
  return problem.routine->is_update() || problem.transpose != Transpose::none;
}

void clear_unused_fields(Problem& problem) {
  const Routine& routine = *problem.routine;
  if (!routine.is_general()) problem.m = problem.n;
  if (routine.is_level1()) problem.m = 0;
  // x holds the numbers that such a routine takes.
  if (routine.makes_rotation()) {
    problem.n = routine.level1 == Level1::rotg ? 4 : 9;
    problem.incx = 1;
  }
  if (!routine.has_k()) problem.k = 0;
  if (!routine.has_kl_and_ku()) problem.kl = problem.ku = 0;
  if (!routine.has_uplo()) problem.triangle = upper;
  if (!routine.has_transpose()) problem.transpose = Transpose::none;
  if (!routine.is_triangular()) problem.diagonal = non_unit;
  if (!routine.has_alpha()) problem.alpha = 1;
  if (!routine.has_beta()) problem.beta = 0;
  // hipblas-bench ignores the imaginary part of a real scalar.
  if (!is_complex(problem.type) || routine.has_real_alpha()) problem.alpha.imag(0);
  if (!is_complex(problem.type)) problem.beta.imag(0);
  if (!routine.has_lda()) problem.lda = {};
  if (routine.is_level1()) problem.stride_a = {};
  if (problem.batching == Batching::none) problem.batch_count = 1;
  if (problem.batching != Batching::strided) problem.stride_a = problem.stride_x = {};
  if (problem.batching != Batching::strided || !routine.has_y()) problem.stride_y = {};
}

/// Of one member of a level 1 problem. A result is not counted.
Index moved_elements(const Problem& problem) {
  const Routine& routine = *problem.routine;
  if (routine.level1 == Level1::axpy && problem.alpha == 0.0) return 0;
  const bool reads_y = routine.has_y() && routine.level1 != Level1::copy;
  return problem.n * (1 + Index{reads_y} + Index{routine.writes_x()} + Index{routine.writes_y()});
}

}  // namespace

MatrixLayout Problem::a() const {
  const bool is_band = routine->storage == Storage::band;
  MatrixLayout layout{.storage = routine->storage,
                      .rows = m,
                      .columns = n,
                      .below = is_band ? k + kl : m,
                      .above = is_band ? k + ku : n,
                      .lda = lda.value_or(smallest_lda(*this)),
                      .members = batch_count};
  if (routine->has_uplo()) (triangle == upper ? layout.below : layout.above) = 0;
  layout.stride = stride_a.value_or(layout.member_size());
  return layout;
}

VectorLayout Problem::x() const {
  return vector_layout(x_follows_rows(*this) ? m : n, incx, stride_x, batch_count);
}

VectorLayout Problem::y() const {
  const Index length = x_follows_rows(*this) || routine->is_level1() ? n : m;
  return vector_layout(routine->has_y() ? length : 0, incy, stride_y, batch_count);
}

Problem checked(Problem problem) {
  clear_unused_fields(problem);
  const auto require = [&](std::string_view flag, Index given, Index smallest) {
    if (given >= smallest) return;
    stop("{}: {} is too small for {}, which needs {}", flag, given, describe(problem), smallest);
  };
  require("--lda", problem.a().lda, smallest_lda(problem));
  require("--stride_a", problem.a().stride, problem.a().member_size());
  require("--stride_x", problem.x().stride, problem.x().member_size());
  require("--stride_y", problem.y().stride, problem.y().member_size());
  // Past this, a count of bytes could overflow.
  constexpr Index max_elements = Index{1} << 56;
  const Index stride = std::max({problem.a().stride, problem.x().stride, problem.y().stride});
  if (stride > max_elements / std::max<Index>(problem.batch_count, 1)) {
    throw Skipped{"a stride is so large that the batch does not fit in memory"};
  }
  return problem;
}

std::optional<Type> find_precision(std::string_view text) {
  const std::string given{text};
  for (const Precision& precision : precisions) {
    for (const char* spelling :
         {precision.letter, precision.name, name_of(precision.type).data()}) {
      if (strcasecmp(given.c_str(), spelling) == 0) return precision.type;
    }
  }
  return {};
}

Type parse_precision(std::string_view text) {
  if (const std::optional<Type> type = find_precision(text)) return *type;
  stop("precision '{}' is not one of s, d, c, z, h, f32_r, f64_r, f32_c, f64_c, f16_r, bf16_r",
       text);
}

std::string_view precision_name(Type type) { return precision_of(type).name; }

char precision_letter(Type type) { return *precision_of(type).letter; }

std::string function_name(const Problem& problem) {
  return fmt::format("{}{}", problem.routine->name, suffix_of(problem.batching));
}

std::string option_letters(const Problem& problem) {
  std::string letters;
  if (problem.routine->has_uplo()) letters += uplo_letter(problem);
  if (problem.routine->has_transpose()) letters += transpose_letter(problem);
  if (problem.routine->is_triangular()) letters += diag_letter(problem);
  return letters;
}

std::vector<std::pair<std::string, Index>> sizes_of(const Problem& problem) {
  const Routine& routine = *problem.routine;
  std::vector<std::pair<std::string, Index>> sizes;
  if (routine.is_general()) sizes.emplace_back("m", problem.m);
  sizes.emplace_back("n", problem.n);
  if (routine.has_k()) sizes.emplace_back("k", problem.k);
  if (routine.has_kl_and_ku()) sizes.insert(sizes.end(), {{"kl", problem.kl}, {"ku", problem.ku}});
  if (problem.batching != Batching::none) sizes.emplace_back("batch", problem.batch_count);
  return sizes;
}

std::string sizes_text(const Problem& problem) {
  std::vector<std::string> parts;
  for (const auto& [name, size] : sizes_of(problem))
    parts.push_back(fmt::format("{}={}", name, size));
  return joined(parts, " ");
}

std::string describe(const Problem& problem) {
  const std::string letters = option_letters(problem);
  return fmt::format("{} {} {}{}{}", function_name(problem), precision_name(problem.type), letters,
                     letters.empty() ? "" : " ", sizes_text(problem));
}

Index true_bytes(const Problem& problem) {
  const Routine& routine = *problem.routine;
  const Index a = problem.a().stored_elements() - (problem.diagonal == unit ? problem.n : 0);
  const Index x = problem.x().length;
  const Index y = problem.y().length;
  Index elements = a + 2 * x;
  if (routine.is_update()) elements = problem.alpha == 0.0 || a == 0 ? 0 : 2 * a + x + y;
  if (routine.is_level1()) elements = moved_elements(problem);
  if (routine.has_beta()) {
    elements = (problem.alpha == 0.0 ? 0 : a + x) + (problem.beta == 0.0 ? y : 2 * y);
  }
  const Index pointers = problem.batching != Batching::pointers ? 0 : 2 + Index{routine.has_y()};
  return problem.batch_count * (elements * size_of(problem.type) + pointers * Index{sizeof(void*)});
}

}  // namespace headrace::cli
