#include "array/layout.hpp"

#include <xxhash.h>

#include <algorithm>
#include <numeric>

#include "array/free_list.hpp"
#include "core/extents.hpp"

namespace headrace::array {
namespace {

/// Neighbouring axes of a result that one of its inputs runs along as if they were one.
struct Run {
  Index stride;  // in the result
  Index extent;
  Index input_stride;
};

}  // namespace

std::array<int, max_rank> axes_fastest_first(const Extents& strides) {
  std::array<int, max_rank> axes{};
  const auto order = [&](int axis) {
    return static_cast<std::uint64_t>(std::abs(strides[axis]) - 1);
  };
  for (int count = 0; count < strides.rank(); ++count) {
    const int axis = strides.rank() - 1 - count;
    int place = count;
    for (; place > 0 && order(axes[place - 1]) > order(axis); --place)
      axes[place] = axes[place - 1];
    axes[place] = axis;
  }
  return axes;
}

Layout::Layout(const Extents& its_shape, const Extents& its_strides, Index its_offset,
               CachePolicy its_policy)
    : shape{its_shape}, strides{its_strides}, offset{its_offset}, policy{its_policy} {
  const std::array<int, max_rank> axes = axes_fastest_first(strides);
  std::array<Index, 2 * max_rank + 1> words{offset};
  for (int k = 0; k < shape.rank(); ++k) {
    const int axis = axes[k];
    is_dense = is_dense && (shape[axis] == 1 || strides[axis] == size);
    size *= shape[axis];
    distinct *= strides[axis] == 0 ? std::min<Index>(shape[axis], 1) : shape[axis];
    words[2 * k + 1] = shape[k];
    words[2 * k + 2] = strides[k];
  }
  is_dense = is_dense && offset == 0 && policy == CachePolicy::standard;
  hash = XXH3_64bits_withSeed(words.data(), (2 * shape.rank() + 1) * sizeof(Index),
                              static_cast<std::uint64_t>(policy));
}

SharedLayout contiguous_layout(const Extents& shape) {
  detail::contiguous_bytes("array", Type::c64, shape);
  return make_pooled<Layout>(shape, detail::contiguous_strides(shape), 0);
}

SharedLayout dense_layout_like(const Layout& layout) {
  if (layout.distinct != layout.size) return contiguous_layout(layout.shape);
  const std::array<int, max_rank> axes = axes_fastest_first(layout.strides);
  Extents strides = layout.shape;
  Index stride = 1;
  for (int k = 0; k < strides.rank(); ++k) {
    strides[axes[k]] = stride;
    stride *= std::max<Index>(layout.shape[axes[k]], 1);
  }
  return make_pooled<Layout>(layout.shape, strides, 0);
}

View as_view(const Layout& layout) {
  static const Device host = Device::open("cpu");
  static char nowhere = 0;
  return {{.device = host, .handle = &nowhere, .bytes = INT64_MAX, .cache_policy = layout.policy},
          Type::u8,
          layout.offset,
          layout.shape,
          layout.strides};
}

SharedLayout layout_of(const View& view) {
  return make_pooled<Layout>(view.shape(), view.strides(),
                             view.byte_offset() / size_of(view.type()), view.memory().cache_policy);
}

Placement broadcast(const Layout& layout, const Extents& shape) {
  Placement placement{.offset = layout.offset, .policy = layout.policy};
  const int added = shape.rank() - layout.shape.rank();
  for (int axis = 0; axis < layout.shape.rank(); ++axis) {
    if (layout.shape[axis] > 1) placement.strides[added + axis] = layout.strides[axis];
  }
  return placement;
}

std::optional<Placement> compose(const Extents& points, const Placement& at, const Layout& result,
                                 const Placement& input) {
  std::array<Run, max_rank> runs{};
  int count = 0;
  const std::array<int, max_rank> axes = axes_fastest_first(result.strides);
  for (const int axis : std::span{axes}.first(result.shape.rank())) {
    if (result.shape[axis] == 1) continue;
    if (count > 0 && input.strides[axis] == runs[count - 1].input_stride * runs[count - 1].extent) {
      runs[count - 1].extent *= result.shape[axis];
    } else {
      runs[count++] = {result.strides[axis], result.shape[axis], input.strides[axis]};
    }
  }

  // An offset is a number with a digit for each run. Strides will do if no step ever carries.
  Placement composed{.offset = input.offset, .policy = input.policy};
  for (const Run& run : std::span{runs}.first(count)) {
    const auto digit = [&](Index offset) { return offset / run.stride % run.extent; };
    const Index first = digit(at.offset);
    Index lowest = first;
    Index highest = first;
    composed.offset += first * run.input_stride;
    for (int axis = 0; axis < points.rank(); ++axis) {
      if (at.strides[axis] == 0) continue;
      const Index step = digit(at.offset + at.strides[axis]) - first;
      (step < 0 ? lowest : highest) += step * (points[axis] - 1);
      composed.strides[axis] += step * run.input_stride;
    }
    if (lowest < 0 || highest >= run.extent) return std::nullopt;
  }
  return composed;
}

Box Box::of(const Extents& points) {
  Box box{points, points};
  for (int axis = 0; axis < points.rank(); ++axis) box.first[axis] = 0;
  return box;
}

Extents Box::extents() const {
  Extents points = end;
  for (int axis = 0; axis < points.rank(); ++axis) points[axis] -= first[axis];
  return points;
}

Placement restricted(const Placement& at, const Box& box) {
  Placement part = at;
  for (int axis = 0; axis < box.first.rank(); ++axis) {
    part.offset += box.first[axis] * at.strides[axis];
    if (box.end[axis] - box.first[axis] == 1) part.strides[axis] = 0;
  }
  return part;
}

std::optional<Placement> compose(const Box& box, const Placement& at, const Layout& result,
                                 const Placement& input) {
  std::optional<Placement> composed = compose(box.extents(), restricted(at, box), result, input);
  for (int axis = 0; composed && axis < box.first.rank(); ++axis)
    composed->offset -= box.first[axis] * composed->strides[axis];
  return composed;
}

std::pair<Index, Index> reach(const Placement& at, const Box& box) {
  std::pair ends{at.offset, at.offset};
  for (int axis = 0; axis < box.first.rank(); ++axis) {
    const auto [lowest, highest] =
        std::minmax({box.first[axis] * at.strides[axis], (box.end[axis] - 1) * at.strides[axis]});
    ends.first += lowest;
    ends.second += highest;
  }
  return ends;
}

}  // namespace headrace::array
