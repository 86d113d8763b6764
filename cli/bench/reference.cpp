#include "bench/reference.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace headrace::cli {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

VectorLayout output_vector(const Problem& problem) {
  return problem.routine->has_beta() ? problem.y() : problem.x();
}

/// `x` and `y` give an element of this member's vectors.
template <class X, class Y>
Expected update_at(const Problem& problem, Number old, Index i, Index j, const X& x, const Y& y) {
  const Routine& routine = *problem.routine;
  Expected sum{old, size_of_number(old)};
  const auto add = [&](Number alpha, Number left, Number right) {
    if (routine.is_hermitian() || routine.conjugates_y) right = std::conj(right);
    sum.value += times(alpha, times(left, right));
    sum.scale += size_of_number(alpha) * size_of_number(left) * size_of_number(right);
  };
  add(problem.alpha, x(i), routine.has_y() ? y(j) : x(j));
  if (routine.action == Action::rank2) {
    add(routine.is_hermitian() ? std::conj(problem.alpha) : problem.alpha, y(i), x(j));
  }
  if (routine.is_hermitian() && i == j) sum.value.imag(0);
  return sum;
}

/// What storing a sum in a 16-bit type may add to its error: half a unit in the last place.
double storage_rounding(Type type, Number result) {
  if (type == Type::f16) return std::max(std::abs(result.real()) * 0x1p-11, 0x1p-25);
  return type == Type::bf16 ? std::abs(result.real()) * 0x1p-8 : 0;
}

}  // namespace

// A sample is a few runs, because each transfer has a fixed cost.
std::vector<Run> choose_runs(Index size, Index sample) {
  std::vector<Run> runs;
  if (sample == 0 || sample >= size) {
    constexpr Index longest = Index{1} << 22;
    for (Index first = 0; first < size; first += longest) {
      runs.push_back({first, std::min(longest, size - first)});
    }
    return runs;
  }
  const Index count = std::clamp<Index>(sample, 2, 16);
  const Index length = std::max<Index>(sample / count, 1);
  for (Index k = 0; k < count; ++k) runs.push_back({(size - length) * k / (count - 1), length});
  return runs;
}

double error_of(Type type, Number result, const Expected& expected) {
  const auto distance = static_cast<double>(std::sqrt(std::norm(Wide{result} - expected.value)));
  if (!std::isfinite(distance) || !std::isfinite(expected.scale)) return infinity;
  const double excess = distance - storage_rounding(type, result);
  return excess > 0 ? excess / expected.scale : 0;
}

double change_of(Number result, Number old) {
  return result == old || (std::isnan(result.real()) && std::isnan(old.real())) ? 0 : infinity;
}

/// Row `row` of op(A) times the vector whose element j is x(j).
template <class Vector>
Expected Reference::row_times(Index member, Index row, const Vector& x) const {
  const Problem& problem = workload_.problem();
  const MatrixLayout a = problem.a();
  const Routine& routine = *problem.routine;
  const bool transposed = problem.transpose != Transpose::none;
  Index before = transposed ? a.above : a.below;
  Index after = transposed ? a.below : a.above;
  if (routine.has_uplo() && !routine.is_triangular()) before = after = std::max(before, after);
  const Index end = std::min(transposed ? a.rows : a.columns, row + after + 1);
  Expected sum;
  for (Index column = std::max<Index>(row - before, 0); column < end; ++column) {
    // Each element of a stored row is in a cache line of its own.
    if (const Index ahead = column + 16; !transposed && a.stores(row, ahead)) {
      a_[0].prefetch(a.position(member, row, ahead));
    }
    const bool swapped = transposed || !a.stores(row, column);
    const Index i = swapped ? column : row;
    const Index j = swapped ? row : column;
    Number element = a_[0][a.position(member, i, j)];
    if (swapped && (routine.is_hermitian() || problem.transpose == Transpose::adjoint)) {
      element = std::conj(element);
    }
    if (i == j && routine.is_hermitian()) element = element.real();
    if (i == j && problem.diagonal == unit) element = 1;
    const Number factor = x(column);
    sum.value += times(element, factor);
    sum.scale += size_of_number(element) * size_of_number(factor);
  }
  return sum;
}

Expected Reference::product_at(Index position) const {
  const Problem& problem = workload_.problem();
  const VectorLayout x = problem.x();
  const VectorLayout output = output_vector(problem);
  const Index row = output.element_at(position);
  if (row < 0) return {};
  const Index member = position / output.stride;
  const Expected sum = row_times(member, row, [&](Index j) { return x_[x.position(member, j)]; });
  const Number y = problem.routine->has_beta() ? y_[position] : 0;
  return {
      times(problem.alpha, sum.value) + times(problem.beta, y),
      size_of_number(problem.alpha) * sum.scale + size_of_number(problem.beta) * size_of_number(y)};
}

Reference::Reference(Queue& queue, const Workload& workload, MatrixStore& store, Index sample)
    : workload_{workload},
      runs_{choose_runs(workload.output().size(), sample)},
      x_{download(queue, workload.x().storage)},
      y_{download(queue, workload.y().storage)} {
  const Routine& routine = *workload.problem().routine;
  if (routine.is_update()) {
    // An earlier row may have updated this matrix.
    workload.reset_output(queue, runs_);
    a_ = download(queue, workload.output(), runs_);
    return;
  }
  a_.push_back(store.on_host(queue, workload.a().storage));
  for (const Run run : runs_) {
    for (Index k = 0; k < run.count; ++k) positions_.push_back(run.first + k);
  }
  if (routine.action == Action::solve) return;
  products_.resize(positions_.size());
#pragma omp parallel for schedule(guided)
  for (std::size_t k = 0; k < positions_.size(); ++k) {
    products_[k] = product_at(positions_[k]);
  }
}

double Reference::tolerance() const {
  const Problem& problem = workload_.problem();
  const double epsilon = real_type(problem.type) == Type::f64
                             ? std::numeric_limits<double>::epsilon()
                             : std::numeric_limits<float>::epsilon();
  if (problem.routine->is_update()) return 8 * epsilon;
  const MatrixLayout a = problem.a();
  const Index terms = std::min(problem.x().length, 2 * std::max(a.below, a.above) + 1);
  // Beside a dominant diagonal every partial sum is as large as the whole, and so is its rounding.
  const double growth = workload_.data().drift > 0 ? 2 : 0.25;
  return epsilon * (8 + growth * std::sqrt(static_cast<double>(terms)));
}

double Reference::error(Queue& queue) const {
  const Routine& routine = *workload_.problem().routine;
  if (routine.is_update()) return update_error(queue);
  return routine.action == Action::solve ? solve_error(queue) : product_error(queue);
}

double Reference::product_error(Queue& queue) const {
  const VectorLayout output = output_vector(workload_.problem());
  double largest = 0;
  auto expected = products_.begin();
  for (const Run run : runs_) {
    const HostValues results = download(queue, workload_.output(), run);
    for (Index k = 0; k < run.count; ++k, ++expected) {
      const bool is_gap = output.element_at(run.first + k) < 0;
      largest =
          std::max(largest, is_gap ? change_of(results[k], not_a_number)
                                   : error_of(workload_.problem().type, results[k], *expected));
    }
  }
  return largest;
}

// By the residual: op(A) times the result should be what x was.
double Reference::solve_error(Queue& queue) const {
  const Problem& problem = workload_.problem();
  const VectorLayout x = problem.x();
  const HostValues solution = download(queue, workload_.output());
  double largest = 0;
#pragma omp parallel for schedule(guided) reduction(max : largest)
  for (const Index position : positions_) {
    const Index row = x.element_at(position);
    if (row < 0) {
      largest = std::max(largest, change_of(solution[position], not_a_number));
      continue;
    }
    const Index member = position / x.stride;
    const Expected sum =
        row_times(member, row, [&](Index j) { return solution[x.position(member, j)]; });
    largest = std::max(largest, error_of(problem.type, x_[position], sum));
  }
  return largest;
}

double Reference::update_error(Queue& queue) const {
  const Problem& problem = workload_.problem();
  const MatrixLayout a = problem.a();
  const VectorLayout x = problem.x();
  const VectorLayout y = problem.y();
  constexpr Index chunk = 4096;
  double largest = 0;
  for (std::size_t r = 0; r < runs_.size(); ++r) {
    const Run run = runs_[r];
    const HostValues results = download(queue, workload_.output(), run);
#pragma omp parallel for reduction(max : largest) if (run.count > chunk)
    for (Index start = 0; start < run.count; start += chunk) {
      const Run part{run.first + start, std::min(chunk, run.count - start)};
      a.walk(part, [&](Index position, Index member, Index i, Index j) {
        const Number old = a_[r][position - run.first];
        const Number result = results[position - run.first];
        if (!a.stores(i, j) || problem.alpha == 0.0) {
          largest = std::max(largest, change_of(result, old));
          return;
        }
        const Expected expected = update_at(
            problem, old, i, j, [&](Index k) { return x_[x.position(member, k)]; },
            [&](Index k) { return y_[y.position(member, k)]; });
        largest = std::max(largest, error_of(problem.type, result, expected));
      });
    }
  }
  return largest;
}

}  // namespace headrace::cli
