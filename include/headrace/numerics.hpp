#pragma once

// NumPy's statistics and numerical formulas that the Array API lacks. They are written in the other
// functions of tensors, and so fuse as those do. Unless one says otherwise, it refuses complex
// numbers.

#include "headrace/tensor_functions.hpp"

namespace headrace {

// These leave out the NaNs. Where nothing is left, a sum is 0, a product 1, and any other NaN.

/// The first three take complex numbers too.
HEADRACE_API Tensor nansum(const Tensor& x, const Along& along = {});
HEADRACE_API Tensor nanprod(const Tensor& x, const Along& along = {});
HEADRACE_API Tensor nanmean(const Tensor& x, const Along& along = {});
HEADRACE_API Tensor nanvar(const Tensor& x, const Along& along = {});
HEADRACE_API Tensor nanstd(const Tensor& x, const Along& along = {});
HEADRACE_API Tensor nanmin(const Tensor& x, const Along& along = {});
HEADRACE_API Tensor nanmax(const Tensor& x, const Along& along = {});

/// These two wait for the device, and refuse a line that has only NaNs.
HEADRACE_API Tensor nanargmin(const Tensor& x, const Along& along = {});
HEADRACE_API Tensor nanargmax(const Tensor& x, const Along& along = {});

struct Replacements {
  double nan = 0;
  std::optional<double> posinf = {};  ///< by default the type's largest value
  std::optional<double> neginf = {};
};

HEADRACE_API Tensor nan_to_num(const Tensor& x, const Replacements& replacements = {});

struct Average {
  Tensor mean;
  Tensor weight;  ///< the sum of the weights, in the mean's shape
};

/// The weights have x's shape, or else are a vector along its one folded axis.
HEADRACE_API Average average(const Tensor& x, const Tensor& weights, const Along& along = {});

/// Of a matrix with a row for each variable, in the device's widest real.
HEADRACE_API Tensor cov(const Tensor& x, double correction = 1);
HEADRACE_API Tensor corrcoef(const Tensor& x);

/// Central differences along an axis, and one-sided ones at its ends.
HEADRACE_API Tensor gradient(const Tensor& x, int axis, double spacing = 1);

/// The integral along an axis. `steps` is a number, or has the distances between the points: a
/// vector of them, or an array that broadcasts with y's differences.
HEADRACE_API Tensor trapezoid(const Tensor& y, const Operand& steps = 1.0, int axis = -1);

/// At each x, the broken line through two or more points, whose `xp` ascend. Outside those it is
/// `left` or `right`, and by default the nearest end's value.
HEADRACE_API Tensor interp(const Tensor& x, const Tensor& xp, const Tensor& fp,
                           std::optional<double> left = {}, std::optional<double> right = {});

/// sin(pi x) / (pi x).
HEADRACE_API Tensor sinc(const Tensor& x);

/// A read-only copy of any tensor's bits, as elements of another type. If their size differs, so
/// does the last axis's length.
HEADRACE_API Tensor bits_as(const Tensor& x, Type type);

/// The Kronecker product, of up to four axes and any type.
HEADRACE_API Tensor kron(const Tensor& a, const Tensor& b);

}  // namespace headrace
