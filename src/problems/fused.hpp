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

}  // namespace headrace::detail
