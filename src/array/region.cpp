#include "array/region.hpp"

#include <algorithm>

#include "core/extents.hpp"

namespace headrace::array {
namespace {

Index floor_quotient(Index a, Index b) {
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

Index lowest_offset(const Layout& view) {
  return reach(broadcast(view, view.shape), Box::of(view.shape)).first;
}

/// Drops the slices of a box in which no point's index is from `low` to `high`. Gives whether any
/// are left.
bool narrow(Box& box, const Placement& index, Index low, Index high) {
  for (int axis = 0; axis < box.first.rank(); ++axis) {
    Placement others = index;
    const Index step = std::exchange(others.strides[axis], 0);
    if (step == 0) continue;
    const auto [least, most] = reach(others, box);
    const Index from = step > 0 ? low - most : high - least;
    const Index to = step > 0 ? high - least : low - most;
    box.first[axis] = std::max(box.first[axis], -floor_quotient(-from, step));
    box.end[axis] = std::min(box.end[axis], floor_quotient(to, step) + 1);
    if (box.first[axis] >= box.end[axis]) return false;
  }
  const auto [least, most] = reach(index, box);
  return most >= low && least <= high;
}

std::optional<Box> rest_of(const Box& box, const Box& inside) {
  if (inside == box) return std::nullopt;
  for (int axis = 0; axis < box.first.rank(); ++axis) {
    Box before = box;
    Box after = box;
    before.end[axis] = after.first[axis] = inside.end[axis];
    if (before == inside) return after;
    before.end[axis] = after.first[axis] = inside.first[axis];
    if (after == inside) return before;
  }
  return box;
}

}  // namespace

std::optional<Extents> frame_of(const Layout& view, Index size) {
  const Index start = lowest_offset(view);
  const std::array<int, max_rank> axes = axes_fastest_first(view.strides);
  Extents frame;
  Index stride = 1;  // of the frame's next axis
  Index taken = 1;   // by the view, along that axis
  const auto add_axis = [&](Index next_stride) {
    const Index extent = next_stride / stride;
    if (next_stride % stride != 0 || frame.rank() == max_rank) return false;
    if (extent > 1) frame = frame.with(0, extent);
    return extent > 0 && start / std::exchange(stride, next_stride) % extent + taken <= extent;
  };
  for (const int axis : std::span{axes}.first(view.shape.rank())) {
    if (view.shape[axis] == 1) continue;
    if (!add_axis(std::abs(view.strides[axis]))) return std::nullopt;
    taken = view.shape[axis];
  }
  return add_axis(size) ? std::optional{frame} : std::nullopt;
}

std::unique_ptr<Region> region_of(const Node& update) {
  const Layout& view = *update.inputs[0].layout;
  const std::optional<Extents> shape = frame_of(view, update.layout->size);
  if (!shape) return nullptr;
  const Placement value = broadcast(*update.inputs[1].layout, view.shape);
  Region region{{*shape, detail::contiguous_strides(*shape), 0},
                Box::of(*shape),
                {.offset = value.offset, .policy = value.policy}};
  const Index start = lowest_offset(view);
  for (int axis = 0; axis < shape->rank(); ++axis) {
    const Index stride = region.frame.strides[axis];
    const Index first = region.box.first[axis] = start / stride % (*shape)[axis];
    Index& end = region.box.end[axis] = first + 1;
    for (int own = 0; own < view.shape.rank(); ++own) {
      if (view.shape[own] == 1 || std::abs(view.strides[own]) != stride) continue;
      const bool is_forward = view.strides[own] > 0;
      end = first + view.shape[own];
      region.value.strides[axis] = is_forward ? value.strides[own] : -value.strides[own];
      region.value.offset -= (is_forward ? first : end - 1) * region.value.strides[axis];
    }
  }
  return std::make_unique<Region>(region);
}

std::optional<Sides> sides_of(const Region& region, const Box& box, const Placement& at) {
  Box inside = box;
  for (int axis = 0; axis < region.frame.shape.rank(); ++axis) {
    const Index low = region.box.first[axis];
    const Index high = region.box.end[axis] - 1;
    if (high - low + 1 == region.frame.shape[axis]) continue;
    const std::optional<Placement> index = compose(inside, at, region.frame, counter(axis));
    if (!index) return std::nullopt;
    if (!narrow(inside, *index, low, high)) return Sides{.inside = {}, .outside = box};
    const auto [least, most] = reach(*index, inside);
    if (least < low || most > high) return std::nullopt;
  }
  return Sides{inside, rest_of(box, inside)};
}

}  // namespace headrace::array
