#include "problems/tiling.hpp"

#include <vector>

#include "support/property.hpp"

namespace headrace::testing {
namespace {

using namespace detail;

TEST(Tiling, EveryReferencedElementIsInOneTileWhoseSlotCanBeFound) {
  check_property(400, [] {
    const Index rows = any_from(1, 400);
    const Index below = any_bool() ? rows : any_from(-1, 200);
    const Index above =
        any_bool() ? 400 : any_from(below < 0 ? 1 : -std::min<Index>(below, 1), 200);
    const Index columns = any_from(1, std::min<Index>(400, rows + std::max<Index>(above, 0)));
    const Shape shape{rows, columns, below, above, 0, 0};
    const Tiling tiling = make_tiling(shape, Index{32} << any_from(0, 3), any_from(1, 130));

    std::vector<int> visits(rows * columns);
    for (Index slot = 0; slot < slot_count(tiling); ++slot) {
      const Tile tile =
          tile_in_slot(tiling, slot / tiling.slots_per_pair, slot % tiling.slots_per_pair);
      if (tile.rows == 0) continue;
      const Index panel = tile.panel;
      const Index number = (tile.row - panel_first_row(tiling, panel)) >> tiling.row_shift;
      RC_ASSERT(slot_of_tile(tiling, panel, number) == slot);
      for (Index j = tile.column; j < tile.column + tile.columns; ++j) {
        for (Index i = tile.row; i < tile.row + tile.rows; ++i) ++visits.at(j * rows + i);
      }
    }
    double referenced = 0;
    bool each_once = true;
    for (Index k = 0; k < rows * columns; ++k) {
      const Index diagonal = k % rows - k / rows;
      if (diagonal < -above || diagonal > below) continue;
      each_once &= visits[k] == 1;
      ++referenced;
    }
    RC_ASSERT(each_once);
    RC_ASSERT(referenced_elements(shape) == referenced);
  });
}

}  // namespace
}  // namespace headrace::testing
