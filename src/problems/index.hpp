#pragma once

// The canonical problems of selections, counts, gathers and scatters. Each reads the first value of
// a prologue. Their other arrays are dense, and start where their memory does.

#include "problems/prologue.hpp"

namespace headrace::detail {

#include "kernels/index/tile.h"

/// One pass of a selection. Bit i of `bits` is for place i, and they fill whole tiles of
/// SELECTION_TILE places. `counts` has an i64 for each tile.
struct Selection {
  enum class Pass : std::uint8_t {
    mark,  // sets the bits to the value, a boolean, and counts those of each tile
    pack,  // writes the values that have a bit to `result`. The counts are now running totals
  };

  Pass pass;
  const Prologue& values;
  void* bits;
  void* counts;
  void* result = nullptr;
};

/// Bin i holds [edges[i], edges[i + 1]), and the last one holds its upper edge too. A value's bin
/// is less than `margin` + 1 under (value - first) * scale, and less than `margin` over it.
struct Edges {
  void* handle = nullptr;  // of the value's type, f32 or f64
  double first = 0;
  double scale = 0;
  double margin = 0;
};

/// Adds 1 to counts[key] for each place whose key is under `bins`. With edges the key is the
/// value's bin. Without, it is the value, of 4 or 8 bytes and taken as unsigned, and counts[bins]
/// rises to the highest key, or to 2^32 - 1 if that is less.
///
/// On a GPU, with up to max_weighted_bins, a second value may be an i64 to add in place of 1.
struct Counting {
  const Prologue& values;
  Edges edges;
  Index bins;
  void* counts;  // bins + 1 i64s
};

inline constexpr Index max_weighted_bins = 4000;

/// Copies a row of the source to each place of the result. The value is an i64 that numbers the row
/// in the plane that its line has, from the end if it is negative. Strides are in bytes.
struct Gather {
  const Prologue& indices;
  const std::byte* source;
  Index plane_stride;
  Index rows;
  Index row_stride;
  Index row_bytes;
  std::byte* result;
  bool* has_bad_index;  // is set if one is out of range, and the result then means nothing
};

/// What a scatter makes of an element and a value. kernels/index/combine.cl has the same order.
enum class Combination : std::uint8_t { add, multiply, min, max, bit_and, bit_or, bit_xor, assign };

/// Combines each row of the values, in order, with the target's elements at key * key_stride +
/// column * stride. Rows whose key is `key_limit` are left out, and no key is higher. The target
/// has the values' type, which is not an encoded one, and shares no memory with them.
struct Scatter {
  struct Integers {
    void* handle = nullptr;
    Type type = Type::i64;  // of 4 or 8 bytes
  };

  const Prologue& values;
  Combination combination;
  Index rows;
  Index row_length;

  /// On the CPU, an i64 for each row. On a GPU the keys are sorted stably, and `order` has the row
  /// of each, unless the rows are in that order already. An assignment lacks it only if its order
  /// cannot matter.
  Integers keys;
  Integers order;
  Index key_limit;

  Address target;
  Index key_stride;
  Index stride;
};

}  // namespace headrace::detail
