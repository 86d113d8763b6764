#pragma once

// The canonical problem of band solves.

#include <array>

#include "problems/address.hpp"

namespace headrace::detail {

#include "kernels/band/systems.h"

/// x = inverse(A) b for each member and right side. A singular one gets a status of 1, and an x of
/// NaN; the others get 0. Nothing is empty, and the band lies within the matrix.
///
/// `systems` has one right side for each member, though members may share their matrix.
struct BandSolve {
  Type type;
  BandSystems systems;
  std::array<Address, BAND_OPERANDS> memories;  // their offsets are also in `systems`

  /// The same systems, with the longest axis along which the matrix stays as their right sides.
  BandSystems with_shared_matrices() const;
};

}  // namespace headrace::detail
