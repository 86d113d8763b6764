#pragma once

// Counts and sums by key. Each of these needs a Recording.

#include "array/recorder.hpp"
#include "problems/index.hpp"

namespace headrace::array {

/// The bins + 1 results of a Counting, for values of the types that it takes. `edges`, which are
/// all of their storage, have the memory that `guess` lacks.
Tensor counts_of(const Tensor& values, Index bins, const std::optional<Tensor>& edges = {},
                 detail::Edges guess = {});

/// For each key under `bins`, the sum of the weights of its shape that have it, in `type`.
Tensor sums_by_key(const Tensor& keys, const Tensor& weights, Index bins, Type type);

/// `repeat` along an axis, with one count for each of its elements. The host waits for their sum.
Tensor repeat_each(const Tensor& x, const Tensor& counts, int axis);

}  // namespace headrace::array
