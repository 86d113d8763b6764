#pragma once

// Selection, scatter and counting, with NumPy's meanings. docs/indexing.md has the rules.

#include "headrace/tensor_functions.hpp"

namespace headrace {

// Selection. The host waits for the count of what is chosen.

/// The places, in the flattened array, of the elements that are not 0.
HEADRACE_API Tensor flatnonzero(const Tensor& x);

/// The slices of x along an axis where a vector is not 0. With no axis, x is flattened first.
HEADRACE_API Tensor compress(const Tensor& condition, const Tensor& x,
                             std::optional<int> axis = {});

/// compress, with both flattened first.
inline Tensor extract(const Tensor& condition, const Tensor& x) {
  return compress(condition.reshape({-1}), x);
}

/// What becomes of an index that is out of range.
enum class Bounds : std::uint8_t { raise, wrap, clip };

/// Each element from the choice that `which` numbers. They all broadcast together.
HEADRACE_API Tensor choose(const Tensor& which, std::span<const Tensor> choices,
                           Bounds bounds = Bounds::raise);

// Scatter. Repeated indices take their values in order, and give the same bits in every run.

/// x[keys] = function(x[keys], value), once for each time that the keys choose an element. The
/// function is add, subtract, multiply, minimum, maximum, or a bitwise and, or or xor; on bools a
/// logical one too.
HEADRACE_API void elementwise_at(Elementwise function, const Tensor& x, std::span<const Key> keys,
                                 const Operand& value);

inline void elementwise_at(Elementwise function, const Tensor& x, std::initializer_list<Key> keys,
                           const Operand& value) {
  elementwise_at(function, x, std::span{keys}, value);
}

/// Folds the slices of an axis from each of the ascending `starts` to the next, or to the end, with
/// one of those functions and in x's type. An empty range gives its start's slice. The host waits
/// to check the starts.
HEADRACE_API Tensor reduceat(Elementwise function, const Tensor& x, const Tensor& starts,
                             int axis = 0);

/// Sets places of the flattened x. The values are repeated if they are fewer than the indices.
HEADRACE_API void put(const Tensor& x, const Tensor& indices, const Operand& values,
                      Bounds bounds = Bounds::raise);

/// Sets the elements that take_along_axis would give.
HEADRACE_API void put_along_axis(const Tensor& x, const Tensor& indices, const Operand& values,
                                 int axis = -1);

// Counting.

/// How often each of 0, 1, ... occurs in a vector of integers, or the sum of its weights there.
HEADRACE_API Tensor bincount(const Tensor& x, const std::optional<Tensor>& weights = {},
                             Index min_length = 0);

struct Binning {
  /// The outer edges of equal bins; by default x's extremes.
  std::optional<std::pair<Operand, Operand>> range = {};
  std::optional<Tensor> weights = {};  ///< of x's shape
  bool density = false;                ///< scales the result so that its integral is 1
};

struct Histogram {
  Tensor counts;
  Tensor edges;
};

/// Each bin holds its lower edge, and the last one its upper edge too.
HEADRACE_API Histogram histogram(const Tensor& x, Index bins = 10, const Binning& options = {});
HEADRACE_API Histogram histogram(const Tensor& x, const Tensor& edges, const Binning& options = {});

}  // namespace headrace
