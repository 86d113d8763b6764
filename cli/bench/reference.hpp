#pragma once

#include <complex>
#include <vector>

#include "bench/workload.hpp"

namespace headrace::cli {

using Wide = std::complex<long double>;

inline double size_of_number(Number value) {
  return std::abs(value.real()) + std::abs(value.imag());
}

inline Wide times(Wide a, Wide b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

/// What one position of the output should hold, and the sum of the sizes of its terms.
struct Expected {
  std::complex<long double> value;
  double scale = 0;
};

/// About `sample` of `size` positions, the first and last among them, or all if `sample` is 0.
std::vector<Run> choose_runs(Index size, Index sample);

/// The distance from what is expected, as a share of its scale. Infinite if either is NaN.
double error_of(Type type, Number result, const Expected& expected);

/// For storage that must keep its value, which may be NaN: 0 or infinite.
double change_of(Number result, Number old);

/// Checks a workload's output against the definition, in long double.
class Reference {
 public:
  /// Takes the operands' values, so it comes before any call. Checks about `sample` positions, the
  /// first and last among them, or all if `sample` is 0.
  Reference(Queue& queue, const Workload& workload, MatrixStore& store, Index sample);

  /// The positions that are checked.
  const std::vector<Run>& runs() const { return runs_; }

  /// The largest error of any output, as a share of the sum of the sizes of that output's terms.
  /// Infinite if a result is NaN, or if the storage around the results has changed.
  double error(Queue& queue) const;

  /// The error that rounding explains.
  double tolerance() const;

 private:
  template <class Vector>
  Expected row_times(Index member, Index row, const Vector& x) const;
  Expected product_at(Index position) const;
  double product_error(Queue& queue) const;
  double solve_error(Queue& queue) const;
  double update_error(Queue& queue) const;

  const Workload& workload_;
  std::vector<Run> runs_;
  HostValues x_;
  HostValues y_;
  std::vector<HostValues> a_;       ///< the whole matrix, or each run of one that is updated
  std::vector<Index> positions_;    ///< of a vector
  std::vector<Expected> products_;  ///< one for each of those
};

}  // namespace headrace::cli
