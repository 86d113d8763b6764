#pragma once

#include <complex>
#include <vector>

#include "bench/data.hpp"

namespace headrace::cli {

/// A problem's result, from the definition, in long double.
class Reference {
 public:
  explicit Reference(const Problem& problem);

  /// The largest error of any output, as a share of the sum of the sizes of that output's terms.
  /// Infinite if a result is NaN.
  double error(const std::vector<Number>& results) const;

  /// The error that rounding explains.
  double tolerance() const { return tolerance_; }

 private:
  struct Output {
    std::complex<long double> value;
    double scale = 0;
  };

  std::vector<Output> outputs_;
  double tolerance_;
};

}  // namespace headrace::cli
