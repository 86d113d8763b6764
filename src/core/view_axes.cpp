// The same elements along other axes.

#include <algorithm>
#include <utility>

#include "core/extents.hpp"
#include "core/fail.hpp"
#include "core/index_math.hpp"
#include "headrace/view.hpp"

namespace headrace {

using detail::Checked;
using detail::reject;
using detail::to_string;

namespace {

void require_strided(std::string_view operation, const View& view) {
  if (view.memory().indirect) reject(operation, "the view is a table of pointers");
}

/// The shape with its -1, if it has one, replaced so that it holds `size` elements.
Extents completed(const Extents& given, Index size) {
  Checked known = 1;
  for (const Index extent : given) known = known * (extent == -1 ? 1 : extent);
  const auto unknowns = std::ranges::count(given, -1);
  const bool is_valid = !known.overflowed && unknowns <= 1 &&
                        std::ranges::all_of(given, [](Index extent) { return extent >= -1; });
  if (!is_valid ||
      (unknowns == 0 ? known.value != size : known.value == 0 || size % known.value != 0))
    reject("reshape", "shape = {} does not hold {} elements", to_string(given), size);
  Extents shape = given;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == -1) shape[axis] = size / known.value;
  }
  return shape;
}

}  // namespace

std::optional<View> View::try_reshape(const Extents& given) const {
  require_strided("reshape", *this);
  const Extents shape = completed(given, size());
  detail::contiguous_bytes("reshape", type_, shape);
  Extents strides = detail::contiguous_strides(shape);
  // From the last axis, each new one takes its extent from a run of old ones that are evenly
  // spaced.
  Index left = 1;  // of the run
  Index stride = 1;
  for (int axis = shape.rank() - 1, old = rank() - 1; axis >= 0 && size() > 0; --axis) {
    for (; left % shape[axis] != 0; left *= shape_[old--]) {
      if (left == 1) stride = strides_[old];
      if (shape_[old] > 1 && strides_[old] != stride * left) return std::nullopt;
    }
    strides[axis] = stride;
    stride *= shape[axis];
    left /= shape[axis];
  }
  return View{memory_, type_, byte_offset_, shape, strides};
}

View View::reshape(const Extents& shape) const {
  if (std::optional<View> reshaped = try_reshape(shape)) return *std::move(reshaped);
  reject(
      "reshape",
      "shape = {} joins axes of {} that are not contiguous, with strides {}: copy the array first",
      to_string(shape), to_string(shape_), to_string(strides_));
}

View View::permute(const Extents& axes) const {
  require_strided("permute", *this);
  View result = *this;
  unsigned taken = 0;
  for (int k = 0; axes.rank() == rank() && k < rank(); ++k) {
    const Index axis = axes[k] < 0 ? axes[k] + rank() : axes[k];
    if (axis < 0 || axis >= rank()) break;
    taken |= 1U << axis;
    result.shape_[k] = shape_[static_cast<int>(axis)];
    result.strides_[k] = strides_[static_cast<int>(axis)];
  }
  if (axes.rank() != rank() || taken != (1U << rank()) - 1)
    reject("permute", "axes = {} is not an order of {} axes", to_string(axes), rank());
  return result;
}

View View::transposed() const {
  if (rank() < (memory_.indirect ? 3 : 2)) {
    reject("transposed", "shape = {} has no two axes to exchange", to_string(shape_));
  }
  View result = *this;
  std::swap(result.shape_[rank() - 2], result.shape_[rank() - 1]);
  std::swap(result.strides_[rank() - 2], result.strides_[rank() - 1]);
  return result;
}

View View::broadcast_to(const Extents& shape) const {
  require_strided("broadcast_to", *this);
  Extents strides = shape;
  bool fits = shape.rank() >= rank();
  for (int axis = 0; fits && axis < shape.rank(); ++axis) {
    const int own = axis - (shape.rank() - rank());
    const bool repeats = own < 0 || shape_[own] != shape[axis];
    fits = own < 0 || !repeats || shape_[own] == 1;
    strides[axis] = repeats ? 0 : strides_[own];
  }
  if (!fits)
    reject("broadcast_to", "shape {} does not broadcast to {}", to_string(shape_),
           to_string(shape));
  return {memory_, type_, byte_offset_, shape, strides};
}

View View::slice(Index start, Index count, Index step, int axis) const {
  if (axis < 0 || axis >= rank()) reject("slice", "axis = {}, but the rank is {}", axis, rank());
  if (count < 0) reject("slice", "count = {} is negative", count);
  const Index extent = shape_[axis];
  const Checked last = Checked{count - 1} * step + start;
  const auto inside = [&](Index index) { return index >= 0 && index < extent; };
  if (count > 0 && (last.overflowed || !inside(start) || !inside(last.value))) {
    reject("slice", "start = {}, count = {} and step = {} leave an axis of {} elements", start,
           count, step, extent);
  }
  Extents shape = shape_;
  shape[axis] = count;
  if (count == 0 || size() == 0) return {memory_, type_, byte_offset_, shape, strides_};
  if (memory_.indirect && axis == 0) {
    if (step != 1) reject("slice", "step = {}, but a table of pointers takes only 1", step);
    Memory rest = memory_;
    rest.handle = static_cast<void*>(static_cast<void**>(rest.handle) + start);
    return {rest, type_, byte_offset_, shape, strides_};
  }
  Extents strides = strides_;
  if (count > 1) strides[axis] *= step;
  return {memory_, type_, byte_offset_ + start * strides_[axis] * size_of(type_), shape, strides};
}

View View::at(Index index, int axis) const {
  require_strided("at", *this);
  const View one = slice(index, 1, 1, axis);
  return {memory_, type_, one.byte_offset_, shape_.without(axis), strides_.without(axis)};
}

}  // namespace headrace
