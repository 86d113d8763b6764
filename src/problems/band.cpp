#include "problems/band.hpp"

#include <algorithm>

namespace headrace::detail {

BandSystems BandSolve::with_shared_matrices() const {
  BandSystems shared = systems;
  Index chosen = -1;
  for (Index axis = 0; axis < systems.rank; ++axis) {
    const bool stays =
        std::all_of(systems.operands, systems.operands + BAND_B,
                    [&](const BandOperand& part) { return part.strides[axis] == 0; });
    if (stays && systems.extents[axis] > shared.sides) {
      shared.sides = systems.extents[axis];
      chosen = axis;
    }
  }
  if (chosen < 0) return shared;
  const auto drop = [&](Index* values) { std::shift_left(values + chosen, values + BAND_AXES, 1); };
  for (int k = 0; k < BAND_OPERANDS; ++k) {
    if (k >= BAND_B) shared.operands[k].across = shared.operands[k].strides[chosen];
    drop(shared.operands[k].strides);
  }
  drop(shared.extents);
  shared.members /= shared.sides;
  --shared.rank;
  return shared;
}

}  // namespace headrace::detail
