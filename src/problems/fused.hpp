#pragma once

// The canonical problems of expressions: what is left of a call after `ops` has checked it,
// broadcast its arrays, and merged and sorted their axes.

#include <array>

#include "headrace/extents.hpp"
#include "ir/program.hpp"
#include "problems/address.hpp"
#include "problems/kernel_types.hpp"

namespace headrace::detail {

struct Axis {
  Index extent;
  std::array<Index, ir::max_operands> strides;  // of each operand, in elements; any sign
};

/// At least one axis, the fastest first. No two could be merged, and only a lone one has an extent
/// under 2. What lies past `rank`, or past the program's operands, is not initialised.
struct Space {
  int rank;
  std::array<Axis, max_rank + 1> axes;  // a fill has one more, for the parts of an element

  Index size() const {
    Index product = 1;
    for (int k = 0; k < rank; ++k) product *= axes[k].extent;
    return product;
  }
};

/// A program with its arguments. An output shares no element with any other operand, unless that is
/// an input with the same address, element size and strides. Outputs are never empty.
struct Bound {
  struct Start {
    void* handle;
    Index offset;  // in bytes; for an index, its first value
  };

  const ir::Program* program;
  std::array<Start, ir::max_operands> starts;
  std::array<CachePolicy, ir::max_operands> policies;
  std::array<ir::Bits, ir::max_scalars> scalars;
  bool may_interpret = false;  // if it is small, a GPU need not compile it
};

/// The axes are in the order of the first output's strides, which are positive.
struct Mapping {
  Bound bound;
  Space space;
};

/// Each point of `kept` gets the fold of all the points of `folded`, of which there may be none.
/// Both are in the order of the strides of the term input that has the most elements, which are not
/// negative. Only term inputs move along `folded`, and no output is a term input.
struct Reduction {
  Bound bound;
  Space kept;
  Space folded;
};

/// Each point of `lines` starts a scan along `along`. The lines' axes are as in a Mapping.
struct Scanning {
  Bound bound;
  Space lines;
  Axis along;
  bool exclusive;
};

/// Each point of `rows` starts a row of the points of `along`, which a program with `passes` folds
/// and then finishes at every point. An output may have strides of 0 along the rows, or across
/// them, where its value does not change.
struct RowProgram {
  Bound bound;
  Space rows;
  Space along;
};

/// What a problem such as a sort works on: a map whose outputs are never stored, as the problem's
/// own kernel computes them where it would load them. Each point of `lines` starts a line of the
/// points of `along`. Both keep the array's order, with its last axis first. An output has no
/// memory, and its offset is a point's place when the lines are laid end to end.
struct Prologue {
  Bound bound;
  Space lines;
  Space along;
};

/// The most points that a row may have if some field is of a prefix or a column.
inline constexpr Index max_resident_row = 2048;

}  // namespace headrace::detail
