#pragma once

#include "cpu/level2/kernels.hpp"
#include "problems/backend.hpp"

namespace headrace::cpu {

/// With no more diagonals than this, a vector that ran down a column would be mostly empty.
inline constexpr Index few_diagonals = 4;

inline bool has_few_diagonals(const detail::Shape& shape) {
  return shape.below + shape.above < few_diagonals && shape.curve == 0;
}

/// Each task has `strip` outputs: a multiple of vector_padding, or all of them. `bytes` is the
/// traffic of the whole batch.
void run_in_strips(detail::QueueImpl& queue, const Kernels& kernels, const detail::Product& product,
                   Index strip, double bytes);

/// Whether the product is a long band with 2 or 3 elements for each column, and contiguous vectors.
bool is_narrow_band(const detail::Product& product);

/// Does all but a few short strips of such a band in a single pass.
void run_narrow_band(detail::QueueImpl& queue, const Kernels& kernels,
                     const detail::Product& product, double bytes);

}  // namespace headrace::cpu
