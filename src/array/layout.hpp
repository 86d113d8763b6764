#pragma once

// Where a tensor's elements lie in its storage, counted in elements.

#include <memory>
#include <optional>

#include "headrace/view.hpp"

namespace headrace::array {

/// It never changes, so results share that of their input.
struct Layout {
  Layout(const Extents& its_shape, const Extents& its_strides, Index its_offset,
         CachePolicy its_policy = CachePolicy::standard);

  Extents shape;
  Extents strides;
  Index offset;
  CachePolicy policy;
  Index size = 1;
  Index distinct = 1;    // elements, with those that a stride of 0 repeats counted once
  bool is_dense = true;  // it fills [0, size) in some order of its axes, and has no policy
  std::uint64_t hash;
};

using SharedLayout = std::shared_ptr<const Layout>;

/// Last axis fastest. Refuses a shape whose size overflows.
SharedLayout contiguous_layout(const Extents& shape);

/// Dense, with its axes in the order of a layout of the same shape.
SharedLayout dense_layout_like(const Layout& layout);

/// Ties go to the later axis, as in a contiguous layout. Strides of 0 come last.
std::array<int, max_rank> axes_fastest_first(const Extents& strides);

/// The layout as a View of bytes that has no real memory, so that View's members can change it.
View as_view(const Layout& layout);
SharedLayout layout_of(const View& view);

/// Where each point of a kernel's axes finds its element in a storage.
struct Placement {
  Index offset = 0;
  std::array<Index, max_rank> strides{};  // 0 along an axis of extent 1
  CachePolicy policy = CachePolicy::standard;

  bool operator==(const Placement&) const = default;
};

/// Of a layout that broadcasts to `shape`.
Placement broadcast(const Layout& layout, const Extents& shape);

/// A kernel of shape `points` reads a result, whose dense layout is `result`, `at` some places.
/// This gives the places of the input elements that those come from, where `input` is placed along
/// the result's axes. It gives none if strides cannot describe them.
std::optional<Placement> compose(const Extents& points, const Placement& at, const Layout& result,
                                 const Placement& input);

/// Some of a kernel's points: from `first` to before `end` along each axis.
struct Box {
  Extents first;
  Extents end;

  static Box of(const Extents& points);
  Extents extents() const;
  bool operator==(const Box&) const = default;
};

/// For a kernel whose points are those of the box.
Placement restricted(const Placement& at, const Box& box);

/// As compose() above, for only the points in a box. At the others the offsets mean nothing.
std::optional<Placement> compose(const Box& box, const Placement& at, const Layout& result,
                                 const Placement& input);

/// The lowest and the highest offset.
std::pair<Index, Index> reach(const Placement& at, const Box& box);

/// Whose offset is the index along an axis.
inline Placement counter(int axis) {
  Placement at;
  at.strides[axis] = 1;
  return at;
}

}  // namespace headrace::array
