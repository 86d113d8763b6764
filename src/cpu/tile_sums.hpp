#pragma once

#include "core/kernel_types.hpp"

namespace headrace::cpu {

/// The row sums and column sums of one tile. The pointers are to elements of `type`.
struct TileSums {
  Type type;
  detail::Shape shape;
  detail::Tile tile;
  const void* a;
  const void* x_of_columns;  // contiguous, from column 0
  const void* x_of_rows;     // contiguous, from row 0, padded to a multiple of TILE_ALIGNMENT
  void* row_sums;            // of the tile's rows, padded likewise; null if not wanted
  void* column_sums;         // of the tile's columns; null if not wanted
};

void sum_tile(const TileSums& work);

}  // namespace headrace::cpu
