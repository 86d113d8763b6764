#pragma once

#include "array/blocking.hpp"
#include "array/plan.hpp"

namespace headrace::array {

/// A place along an axis where the piece that some node needs changes.
struct Cut {
  int axis;
  Index place;
};

struct BuiltLaunch {
  Launch launch;  // with no problem yet, and no program unless it fits
  bool fits;      // the limits on operands and scalars
  std::vector<int> nodes;
  std::vector<Cut> cuts;  // from the box's start
  double work_of_pieces;  // the instructions that cutting would save each point
};

/// For a box of the kernel's points.
BuiltLaunch build_launch(const Trace& trace, const Group& group, const std::vector<bool>& is_stored,
                         const Box& box, const Blocking& blocking, bool shares_operands);

}  // namespace headrace::array
