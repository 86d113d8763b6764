#pragma once

#include "core/index_math.hpp"
#include "problems/kernel_types.hpp"

namespace headrace::detail {

/// Tiles of `tile_rows`, a power of two, by `tile_columns`, over a shape with no empty column.
Tiling make_tiling(const Shape& shape, Index tile_rows, Index tile_columns);

inline Index slot_count(const Tiling& tiling) {
  return divide_up(tiling.panels, 2) * tiling.slots_per_pair;
}

/// Room for the sums that `terms` asks for. Row sums may be padded to TILE_ALIGNMENT.
Partials make_partials(const Tiling& tiling, const ProductTerms& terms);

/// How many elements the shape references, as a floating-point number that cannot overflow.
double referenced_elements(const Shape& shape);

}  // namespace headrace::detail
