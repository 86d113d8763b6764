#pragma once

// The built-in folds down the columns of matrices, with their states in registers, in the best
// instruction set. Each lane has a column, so no loop works across a vector.

#include "cpu/fused/simd/prefetcher.hpp"

namespace headrace::cpu::fused {

/// With a short one. Bytes can count this many, and their sums fit in twice their bits.
inline constexpr Index max_rows = 256;

/// Matrices of one shape, whose rows are dense. A row of under a vector is read and written as a
/// whole one.
struct Matrices {
  std::span<const Index> starts;  // of each. All is in elements
  Index rows;
  Index pitch;
  Index width;
  Index rest;  // the width of one more row, which is short; or 0

  // For the place of an extreme: that in row r is first_place + places[column] + r * row_places.
  const Index* places = nullptr;  // for all the matrices' columns; or null for zeros
  Index row_places = 1;
  Index first_place = 0;
};

struct ColumnFold {
  enum class Kind : std::uint8_t { sum, sum_of_squares, extreme, place_of_extreme, variance };

  /// Gives each column a state, whose fields are `pitch` bytes apart. The matrices' states lie end
  /// to end. No memory from `limit` on is read.
  using Loop = void (*)(const ColumnFold& fold, std::byte* states, Index pitch,
                        const std::byte* terms, const std::byte* limit, const Matrices& matrices,
                        Prefetcher& prefetcher);

  /// Does what the program's `combine` does, in one loop. It takes the address of each field, and
  /// those of the later states follow those of the earlier, which may be the results.
  using Merge = void (*)(std::byte* const* results, std::byte* const* states, Index count);

  Kind kind;
  Type stored;  // Halves have states of f32, and the sums of integers have 64 bits.
  bool takes_abs = false;
  bool seeks_least = false;
  Loop loop = nullptr;
  Index lanes = 0;
  Merge merge = nullptr;  // if `combine` has several steps
};

/// Sets the members from `loop` on. Only reals take `abs`, and not for a variance. Only they have
/// squares and variances, and complex numbers have only sums.
void find_loop(ColumnFold& fold);

}  // namespace headrace::cpu::fused
