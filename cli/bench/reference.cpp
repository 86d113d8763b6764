#include "bench/reference.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace headrace::cli {
namespace {

using Wide = std::complex<long double>;

double size_of_number(Number value) { return std::abs(value.real()) + std::abs(value.imag()); }

Wide times(Wide a, Wide b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

Number matrix_element(const Problem& problem, Index i, Index j) {
  const bool mirrored = problem.triangle == upper ? i > j : i < j;
  if (mirrored) std::swap(i, j);
  const Index start = problem.triangle == upper ? j * (j + 1) / 2 : j * (2 * problem.n - j - 1) / 2;
  const Number stored = datum(problem, Operand::a, start + i);
  if (!problem.routine->hermitian) return stored;
  if (i == j) return stored.real();
  return mirrored ? std::conj(stored) : stored;
}

double epsilon(Type type) {
  return real_type(type) == Type::f32 ? std::numeric_limits<float>::epsilon()
                                      : std::numeric_limits<double>::epsilon();
}

}  // namespace

Reference::Reference(const Problem& problem)
    : outputs_(problem.n),
      tolerance_{epsilon(problem.type) * (8 + std::sqrt(static_cast<double>(problem.n)) / 4)} {
  std::vector<Number> x(problem.n);
  for (Index j = 0; j < problem.n; ++j) x[j] = datum(problem, Operand::x, j);
#pragma omp parallel for schedule(dynamic, 16)
  for (Index i = 0; i < problem.n; ++i) {
    Wide sum;
    double scale = 0;
    for (Index j = 0; j < problem.n; ++j) {
      const Number a = matrix_element(problem, i, j);
      sum += times(a, x[j]);
      scale += size_of_number(a) * size_of_number(x[j]);
    }
    const Number y = datum(problem, Operand::y, i);
    outputs_[i] = {
        times(problem.alpha, sum) + times(problem.beta, y),
        size_of_number(problem.alpha) * scale + size_of_number(problem.beta) * size_of_number(y)};
  }
}

double Reference::error(const std::vector<Number>& results) const {
  double largest = 0;
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const auto difference = static_cast<double>(std::abs(Wide{results[i]} - outputs_[i].value));
    if (std::isnan(difference)) return std::numeric_limits<double>::infinity();
    if (difference > 0) largest = std::max(largest, difference / outputs_[i].scale);
  }
  return largest;
}

}  // namespace headrace::cli
