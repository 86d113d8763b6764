#pragma once

// Sorts, order statistics, sets and searches of tensors. docs/sorting.md has the rules.
//
// NaN comes last, whichever way a sort runs. Complex numbers go by their real parts, and then by
// their imaginary ones. Indices are i64.

#include "headrace/tensor_functions.hpp"

namespace headrace {

struct SortOptions {
  int axis = -1;
  bool descending = false;
  /// For `sort` of reals: whether zeros of both signs keep their order, and NaNs theirs. Otherwise
  /// -0 is under 0. Indices are always those of a stable sort.
  bool stable = false;
};

struct Sorted {
  Tensor values;
  Tensor indices;
};

HEADRACE_API Tensor sort(const Tensor& x, const SortOptions& options = {});
HEADRACE_API Tensor argsort(const Tensor& x, const SortOptions& options = {});
HEADRACE_API Sorted sort_with_indices(const Tensor& x, const SortOptions& options = {});

/// The indices of a stable sort by the last key, then by the one before it, and so on.
HEADRACE_API Tensor lexsort(std::span<const Tensor> keys, int axis = -1);

struct TopOptions {
  int axis = -1;
  bool largest = true;
};

/// The first k of a stable sort, found by selection.
HEADRACE_API Sorted top_k(const Tensor& x, Index k, const TopOptions& options = {});

/// The elements of these ranks are in their sorted places, with no larger one before them and no
/// smaller one after. A negative rank counts from the end.
HEADRACE_API Tensor partition(const Tensor& x, const std::vector<Index>& ranks, int axis = -1);
HEADRACE_API Tensor argpartition(const Tensor& x, const std::vector<Index>& ranks, int axis = -1);

// Order statistics. Each is NaN if one of its elements is, or if there are none.

/// NumPy's ways to place a quantile between two elements.
enum class QuantileMethod : std::uint8_t {
  linear,
  lower_element,
  higher_element,
  nearest_element,
  midpoint,
  inverted_cdf,
  averaged_inverted_cdf,
  closest_observation,
  interpolated_inverted_cdf,
  hazen,
  weibull,
  median_unbiased,
  normal_unbiased,
};

struct QuantileOptions {
  std::optional<Extents> axis = {};  ///< by default all
  bool keepdims = false;
  QuantileMethod method = QuantileMethod::linear;
};

HEADRACE_API Tensor median(const Tensor& x, const Along& along = {});

/// q is from 0 to 1. Reals keep their type, and integers do if the method only picks an element.
HEADRACE_API Tensor quantile(const Tensor& x, double q, const QuantileOptions& options = {});

/// With a new first axis for q. A result that lies between elements has the device's widest real.
HEADRACE_API Tensor quantile(const Tensor& x, std::span<const double> q,
                             const QuantileOptions& options = {});

/// These leave out the NaNs. The quantile is the linear one.
HEADRACE_API Tensor nanmedian(const Tensor& x, const Along& along = {});
HEADRACE_API Tensor nanquantile(const Tensor& x, double q, const Along& along = {});

// Sets and searches.

struct UniqueOptions {
  bool indices = false;
  bool inverse = false;
  bool counts = false;
  bool equal_nan = false;  ///< whether all NaNs count as one value
};

struct Unique {
  Tensor values;                  ///< ascending
  std::optional<Tensor> indices;  ///< of each value's first place in the flattened x
  std::optional<Tensor> inverse;  ///< in x's shape: of each element's place in `values`
  std::optional<Tensor> counts;
};

/// The host waits for the number of values.
HEADRACE_API Unique unique(const Tensor& x, const UniqueOptions& options = {});

/// The distinct values, ascending, of either; of both; and of `a` alone.
HEADRACE_API Tensor union1d(const Tensor& a, const Tensor& b);
HEADRACE_API Tensor intersect1d(const Tensor& a, const Tensor& b);
HEADRACE_API Tensor setdiff1d(const Tensor& a, const Tensor& b);

enum class Side : std::uint8_t { left, right };

/// For each value, the first or last place in `sorted` where it would keep the order. That has one
/// axis. It is ascending, or else `sorter` has the indices that make it so.
HEADRACE_API Tensor searchsorted(const Tensor& sorted, const Operand& values,
                                 Side side = Side::left, const std::optional<Tensor>& sorter = {});

/// For each value, how many of the edges come before its bin. They ascend or descend, which the
/// host waits to learn. A bin holds its smaller edge, or with `holds_larger` the other.
HEADRACE_API Tensor digitize(const Tensor& x, const Tensor& edges, bool holds_larger = false);

/// Whether each element equals one of `set`, which may have any shape.
HEADRACE_API Tensor isin(const Operand& elements, const Operand& set);

}  // namespace headrace
