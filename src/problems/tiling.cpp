#include "problems/tiling.hpp"

#include <algorithm>

namespace headrace::detail {

Tiling make_tiling(const Shape& shape, Index tile_rows, Index tile_columns) {
  Tiling tiling{shape, log2_floor(tile_rows), tile_columns, divide_up(shape.columns, tile_columns),
                0};
  if (tiling.panels == 0) return tiling;

  // A panel's height is concave in its number, so no pair is taller than the middle one.
  const auto height = [&](Index panel) {
    return panel_end_row(tiling, panel) - first_row(shape, panel * tile_columns) + TILE_ALIGNMENT -
           1;
  };
  const Index tallest_pair = height((tiling.panels - 1) / 2) + height(tiling.panels / 2);
  const Index tallest_panel =
      std::min(shape.rows, shape.below + shape.above + tile_columns + TILE_ALIGNMENT - 1);
  const Index panels_per_pair = std::min<Index>(2, tiling.panels);
  tiling.slots_per_pair = std::min(divide_up(tallest_pair, tile_rows) + 1,
                                   panels_per_pair * divide_up(tallest_panel, tile_rows));
  return tiling;
}

Partials make_partials(const Tiling& tiling, const ProductTerms& terms) {
  const Shape& shape = tiling.shape;
  Partials partials{};
  if (terms.rows != SUM_NONE && tiling.panels > 0) {
    // As far as one panel's rows can reach past the start of the next one's.
    const Index overlap = std::min(shape.rows, shape.below + shape.above + 2 * TILE_ALIGNMENT);
    partials.row_pitch = round_up(overlap, TILE_ALIGNMENT);
    partials.columns_start =
        (tiling.panels - 1) * partials.row_pitch + round_up(shape.rows, TILE_ALIGNMENT);
  }
  const Index slots = terms.columns != SUM_NONE ? slot_count(tiling) : 0;
  partials.size = column_sums_of_slot(tiling, partials, slots);
  return partials;
}

double referenced_elements(const Shape& shape) {
  // The rectangle, less the corner beyond each bound.
  const auto corner = [](Index length, Index width, Index bound) {
    const auto triangle = [](Index side) {
      const auto clamped = static_cast<double>(std::max<Index>(side, 0));
      return clamped * (clamped + 1) / 2;
    };
    return triangle(length - bound - 1) - triangle(length - bound - 1 - width);
  };
  return static_cast<double>(shape.rows) * static_cast<double>(shape.columns) -
         corner(shape.rows, shape.columns, shape.below) -
         corner(shape.columns, shape.rows, shape.above);
}

}  // namespace headrace::detail
