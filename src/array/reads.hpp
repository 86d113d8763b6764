#pragma once

// What a kernel must read in order to compute a node. The planner and the kernel builder both ask.

#include <vector>

#include "array/trace.hpp"

namespace headrace::array {

struct Read {
  int entry;
  Placement at;

  bool operator==(const Read&) const = default;
};

/// Of each result of a fold.
Index terms_of(const Node& fold);

/// The axes of the kernel that would store the node.
const Extents& points_of(const Entry& entry);

/// Where that kernel writes it.
Placement output_of(const Entry& entry);

/// One for each result that a thread has along an unrolled axis; otherwise the whole.
std::vector<Placement> parts_of(const Entry& entry, const Placement& whole);

/// For that kernel: one for each input that is a node, but for the storages that a roll, a gather
/// or an update takes whole; of a fold that is a map, one for each term; or one for each part.
std::vector<Read> own_reads(const Entry& entry);

struct InlinedReads {
  std::vector<Read> reads;
  unsigned row_axes = 0;  // if any, the kernel must be a row program along these
};

/// The same for a kernel of shape `points` that needs the node's elements `at` some places. None if
/// the node cannot be computed there.
std::optional<InlinedReads> inlined_reads(const Entry& entry, const Extents& points,
                                          const Placement& at);

/// A bit for each axis that has more than one point, and along which `at` does not move.
unsigned still_axes(const Extents& points, const Placement& at = {});

/// Along the axes that have a bit.
Index count_points(const Extents& points, unsigned axes = ~0U);

/// The entry whose storage the node takes whole, or -1.
int whole_input_of(const Entry& entry);

/// A rolled axis as a kernel meets it. From some point along `axis` on, or up to it, the offset
/// differs.
struct Wrap {
  int axis;
  Index first;  // the index along the rolled axis, at the kernel's first point
  Index step;   // and its change along `axis`
  Index shift;
  Index extent;
  Index stride;  // of the source, along the rolled axis

  /// What to add to the source's offset at point i of `axis`.
  Index offset_at(Index i) const {
    return (first + i * step < shift ? extent - shift : -shift) * stride;
  }
};

struct RolledRead {
  Placement at;  // in the source, before the shifts
  std::vector<Wrap> wraps;
};

std::optional<RolledRead> rolled_read(const Node& roll, const Extents& points, const Placement& at);

}  // namespace headrace::array
