// The rows behind level 2's speed targets.

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "blas/family.hpp"
#include "common/text.hpp"

namespace headrace::cli {
namespace {

constexpr Index large_bytes = Index{256} << 20;
constexpr std::array<Index, 3> band_widths{1, 16, 256};
constexpr Index sweep_band_width = 128;

Index elements_of_large(Type type) { return large_bytes / size_of(type); }

Problem sized(Problem problem, std::string_view line, Index n, Index k = 0) {
  problem.line = line;
  problem.m = problem.n = n;
  problem.k = problem.kl = problem.ku = k;
  return problem;
}

void add_large(std::vector<Problem>& rows, const Problem& variant) {
  const Index wanted = elements_of_large(variant.type);
  auto n = static_cast<Index>(std::sqrt(static_cast<double>(wanted)));
  while (checked(sized(variant, "", n)).a().stored_elements() < wanted) ++n;
  rows.push_back(sized(variant, "large", n));
}

void add_skinny(std::vector<Problem>& rows, const Problem& variant) {
  for (Index Problem::* const side : {&Problem::m, &Problem::n}) {
    rows.push_back(sized(variant, "skinny", 16));
    rows.back().*side = Index{1} << 22;
  }
}

/// The vectors count towards the size: at k = 1 they are as large as the matrix.
Problem band_row(const Problem& variant, Index k) {
  const Index diagonals = variant.routine->is_general() ? 2 * k + 1 : k + 1;
  return sized(variant, "band", elements_of_large(variant.type) / (diagonals + 2) + k + 1, k);
}

void add_band(std::vector<Problem>& rows, const Problem& variant) {
  for (const Index k : band_widths) {
    rows.push_back(band_row(variant, k));
    if (variant.triangle == upper && variant.transpose == Transpose::none) {
      rows.push_back(sized(variant, "linear", 2 * rows.back().n, k));
    }
  }
}

void add_batched(std::vector<Problem>& rows, Problem variant, const DeviceInfo& device) {
  for (const Index n : {16, 64, 256}) {
    variant.batch_count = elements_of_large(variant.type) / (n * (n + 1) / 2) + 1;
    for (const Batching batching : {Batching::strided, Batching::pointers}) {
      if (batching == Batching::pointers && device.backend == Backend::opencl) continue;
      variant.batching = batching;
      rows.push_back(sized(variant, "batched", n));
    }
  }
}

Index prime_from(Index n) {
  for (Index divisor = 2; divisor * divisor <= n; ++divisor) {
    if (n % divisor == 0) return prime_from(n + 1);
  }
  return n;
}

/// A row as nobody tuned for it: of prime size, with an odd pitch, off alignment, and with every
/// other element of its vectors.
Problem made_odd(Problem row) {
  row = sized(row, "odd", prime_from(row.n), row.k + row.k / 5);
  row.offset = 1;
  if (row.routine->storage != Storage::packed) row.lda = (checked(row).a().lda + 1) | 1;
  // A band's vectors are much of its bytes, and the gaps would count for nothing.
  if (row.routine->storage != Storage::band) row.incx = row.incy = 2;
  return row;
}

void add_level1(std::vector<Problem>& rows, const Problem& variant) {
  if (variant.routine->makes_rotation()) return;
  rows.push_back(sized(variant, "level1", elements_of_large(variant.type)));
  // Some peers skip scal by 1.
  rows.back().alpha = -1;
  rows.push_back(sized(rows.back(), "odd", prime_from(rows.back().n)));
  rows.back().offset = 1;
}

/// Adds every row of one routine, type, triangle and transpose.
void add_rows(std::vector<Problem>& rows, const Problem& variant, const std::vector<Index>& sweep,
              const DeviceInfo& device) {
  const Routine& routine = *variant.routine;
  const bool is_band = routine.storage == Storage::band;
  const bool is_solve = routine.action == Action::solve;
  for (const Index n : sweep) {
    const bool has_own_target = is_solve && !is_band && n >= 2048;
    rows.push_back(sized(variant, has_own_target ? "solve" : "sweep", n, sweep_band_width));
  }
  if (is_solve && is_band) {
    for (const Index k : band_widths) rows.push_back(sized(variant, "tbsv", 16384, k));
  }
  if (is_solve) return;
  if (is_band) {
    rows.push_back(made_odd(band_row(variant, 16)));
    return add_band(rows, variant);
  }
  add_large(rows, variant);
  rows.push_back(made_odd(rows.back()));
  if (routine.name == "gemv") add_skinny(rows, variant);
  if (routine.storage == Storage::packed && !routine.is_triangular() &&
      routine.action != Action::rank2) {
    add_batched(rows, variant, device);
  }
}

std::vector<Problem> variants(Problem problem) {
  std::vector<Problem> found;
  for (const Triangle triangle : {upper, lower}) {
    if (triangle == lower && !problem.routine->has_uplo()) continue;
    for (const Transpose transpose : {Transpose::none, Transpose::transpose, Transpose::adjoint}) {
      if (transpose != Transpose::none && !problem.routine->has_transpose()) continue;
      if (transpose == Transpose::adjoint && !is_complex(problem.type)) continue;
      problem.triangle = triangle;
      problem.transpose = transpose;
      found.push_back(problem);
    }
  }
  return found;
}

/// A triangular routine needs a matrix made for its layout, which the products and then the updates
/// of that layout can use after it. The other rows share one matrix, so the largest goes first.
auto place_of(const Problem& row) {
  const Routine& routine = *row.routine;
  const MatrixLayout a = row.a();
  const bool follows_triangle =
      row.line == "sweep" || ((row.line == "large" || row.line == "odd") && routine.has_uplo());
  const bool by_layout = routine.is_triangular() || follows_triangle;
  const bool is_lower = by_layout && a.storage != Storage::full && row.triangle == lower;
  return std::tuple{row.type,
                    row.offset,
                    by_layout,
                    by_layout ? a.storage : Storage::full,
                    !by_layout && routine.is_update(),
                    -a.size(),
                    row.n,
                    is_lower,
                    routine.is_update(),
                    !routine.is_triangular()};
}

}  // namespace

std::vector<Problem> level2_suite(const BenchOptions& options, const DeviceInfo& device) {
  std::vector<Function> functions;
  for (const std::string& name : words_of(options.functions, ","))
    functions.push_back(parse_function(name));
  const auto is_listed = [&](const Function& function) {
    return functions.empty() || std::ranges::count(functions, function) > 0;
  };
  std::vector<Index> sweep{256, 1024, 2048, 8192, 20480};
  if (device.backend == Backend::cpu) sweep.insert(sweep.begin(), {64, 128});
  if (!options.blas.n.empty()) sweep = parse_sizes("-n", options.blas.n);

  std::vector<Problem> rows;
  Problem problem = common_fields(options);
  const std::string precisions =
      options.blas.precisions.empty() ? "s,d,c,z" : options.blas.precisions;
  for (const std::string_view precision : split(precisions, ',')) {
    const Type type = problem.type = parse_precision(precision);
    for (const Routine& routine : level2_routines()) {
      // For a complex type BLAS has the Hermitian routine in place of the symmetric one.
      if (!routine.takes(type) || (routine.structure == Structure::symmetric && is_complex(type))) {
        continue;
      }
      problem.routine = &routine;
      for (const Problem& variant : variants(problem)) add_rows(rows, variant, sweep, device);
    }
    for (const Routine& routine : level1_routines()) {
      problem.routine = &routine;
      if (routine.takes(type)) add_level1(rows, problem);
    }
  }
  // tpsv's target is set by the peer's trsv.
  const bool needs_trsv = options.peer && is_listed(parse_function("tpsv"));
  std::erase_if(rows, [&](const Problem& row) {
    const bool is_wanted =
        is_listed(Function{row.routine, row.batching}) || (needs_trsv && row.line == "solve");
    const bool is_extra = row.line == "odd" || row.line == "level1";
    return !is_wanted || (is_extra && options.lines.empty());
  });
  for (Problem& row : rows) row = checked(row);
  std::ranges::stable_sort(rows, {}, place_of);
  return rows;
}

}  // namespace headrace::cli
