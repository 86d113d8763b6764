#pragma once

// A tile of a product of matrices, with its sums in registers, in the best instruction set.

#include "headrace/type.hpp"

namespace headrace::cpu::fused {

/// The most terms that one call adds for each sum.
inline constexpr Index tile_depth = 128;

/// `count` lines, each of which has one factor of every term. Strides are in elements.
struct Factor {
  const void* first;
  Index count;
  Index line_stride;
  Index term_stride;
};

/// sums[i * b.count + j] = the sum of a[i, k] * b[j, k] for k below `depth`. It may write a vector
/// past the last.
using TileSums = void (*)(void* sums, const Factor& a, const Factor& b, Index depth);

/// Null unless the type is f32, f64, or an integer of 4 or 8 bytes.
TileSums tile_sums_for(Type type);

}  // namespace headrace::cpu::fused
