#pragma once

// What a kernel must read in order to compute a node. The planner and the kernel builder both ask.

#include <vector>

#include "array/trace.hpp"

namespace headrace::array {

struct Read {
  int entry;
  Placement at;
  std::optional<Box> box = {};  // if only some of the kernel's points need it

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

/// A rolled axis as a kernel meets it: from point `cut` of `axis` on, the offsets are `jump` more.
struct Wrap {
  int axis;
  Index cut;
  Index jump;
};

struct InlinedReads {
  std::vector<Read> reads;  // of an update: its value's, and then that of its other elements
  unsigned row_axes = 0;    // if any, the kernel must be a row program along these

  // Of a roll: where it is in the storage of its input.
  Placement rolled = {};
  std::vector<Wrap> wraps = {};

  /// Whether the node is one thing at some of the kernel's points, and another at the rest.
  bool is_piecewise = false;
};

/// The same for a kernel of shape `points` that reads the node. None if it cannot be computed
/// there.
std::optional<InlinedReads> inlined_reads(const Entry& entry, const Extents& points,
                                          const Read& read);

/// A bit for each axis that has more than one point, and along which `at` does not move.
unsigned still_axes(const Extents& points, const Placement& at = {});

/// Along the axes that have a bit.
Index count_points(const Extents& points, unsigned axes = ~0U);

/// The entry whose storage the kernel that stores the node takes whole, or -1.
int whole_input_of(const Entry& entry);

}  // namespace headrace::array
