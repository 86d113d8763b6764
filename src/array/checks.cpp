#include "array/checks.hpp"

#include "core/extents.hpp"
#include "core/fail.hpp"

namespace headrace::array {

int axis_in(std::string_view operation, Index axis, int rank) {
  if (axis < -rank || axis >= rank)
    throw AxisError{fmt::format("{}: axis = {}, but the array has {} axes", operation, axis, rank)};
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

unsigned axis_set(std::string_view operation, const std::optional<Extents>& axes, int rank) {
  if (!axes) return (1U << rank) - 1;
  unsigned set = 0;
  for (const Index given : *axes) {
    const int axis = axis_in(operation, given, rank);
    if ((set >> axis & 1) != 0)
      detail::reject(operation, "axes = {} has axis {} twice", detail::to_string(*axes), axis);
    set |= 1U << axis;
  }
  return set;
}

Extents broadcast_shape(std::string_view operation, const Extents& a, const Extents& b) {
  Extents shape = a.rank() >= b.rank() ? a : b;
  const Extents& shorter = a.rank() >= b.rank() ? b : a;
  for (int k = 1; k <= shorter.rank(); ++k) {
    Index& extent = shape[shape.rank() - k];
    const Index other = shorter[shorter.rank() - k];
    if (extent != other && extent != 1 && other != 1)
      detail::reject(operation, "shapes {} and {} do not broadcast", detail::to_string(a),
                     detail::to_string(b));
    if (extent == 1) extent = other;
  }
  return shape;
}

void require_same_device(std::string_view operation, Device a, Device b) {
  if (a != b)
    detail::reject(operation, "one array is on {} and another on {}: use to_device", a.info().id,
                   b.info().id);
}

}  // namespace headrace::array
