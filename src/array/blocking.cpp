#include "array/blocking.hpp"

#include <utility>

namespace headrace::array {

Placement Blocking::part(const Placement& at, const Extents& points, Index k) const {
  if (count == 1) return at;
  Placement moved = at;
  moved.offset += k * at.strides[axis];
  moved.strides[axis] *= points[axis] < 2 * count ? 0 : count;
  return moved;
}

std::vector<Blocking> blockings_of(const Extents& points, const Placement& at, const Costs& costs) {
  // Small work needs all of its threads.
  if (static_cast<double>(count_points(points)) < costs.launch / 8) return {};
  const auto axes = axes_fastest_first(Extents{std::span{at.strides}.first(points.rank())});
  std::vector<Blocking> found;
  bool has_long_axis = false;  // the fastest one is for the lanes
  for (const int axis : std::span{axes}.first(points.rank())) {
    if (points[axis] > 1 && points[axis] <= 4) found.insert(found.begin(), {axis, points[axis]});
    if (points[axis] > 4 && std::exchange(has_long_axis, true) && points[axis] >= 16 &&
        costs.is_gpu)
      found.insert(found.begin(), {{axis, 4}, {axis, 8}});
  }
  return found;
}

}  // namespace headrace::array
