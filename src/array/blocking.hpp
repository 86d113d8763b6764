#pragma once

// Register blocking: one thread of a map has a few neighbouring points. What those share, as a
// stencil's rows do or a pixel's channels, is then loaded and computed once.

#include <vector>

#include "array/estimates.hpp"

namespace headrace::array {

struct Blocking {
  int axis = 0;
  Index count = 1;  // of the points that a thread has along it

  /// Where the k-th of those is, for a kernel with a point for each whole block of `points`.
  Placement part(const Placement& at, const Extents& points, Index k) const;
};

/// Those worth trying for a map that writes `at` some places, the slowest axis first.
std::vector<Blocking> blockings_of(const Extents& points, const Placement& at, const Costs& costs);

}  // namespace headrace::array
