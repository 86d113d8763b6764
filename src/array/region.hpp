#pragma once

// The elements that an update writes, as a box, so that a kernel which reads the update can tell
// which of its points are in there.

#include "array/node.hpp"

namespace headrace::array {

struct Region {
  Layout frame;     // all of the storage, last axis fastest
  Box box;          // in the frame
  Placement value;  // of the update's value, along the frame's axes
};

/// A shape for a storage of `size` elements, of which the view is a box.
std::optional<Extents> frame_of(const Layout& view, Index size);

/// Null if it is no box.
std::unique_ptr<Region> region_of(const Node& update);

/// How the points of a box fall.
struct Sides {
  std::optional<Box> inside;
  std::optional<Box> outside;  // it holds the inside too, unless the rest is a box
};

/// For a kernel that reads the update `at` some places. None if those inside are not a box.
std::optional<Sides> sides_of(const Region& region, const Box& box, const Placement& at);

}  // namespace headrace::array
