// Turns a kernel into the canonical problems that back ends run.

#include <algorithm>

#include "array/plan.hpp"
#include "ops/space.hpp"

namespace headrace::array {
namespace {

using detail::Axis;
using detail::Bound;
using detail::Space;

/// Some of a kernel's points: from `first` to before `end` along each axis.
struct Box {
  Extents first;
  Extents end;
};

/// The first point along the wrap's axis whose offset differs from that of point 0; else `extent`.
Index cut_of(const Wrap& wrap, Index extent) {
  Index same = 0;
  while (extent - same > 1) {
    const Index middle = same + (extent - same) / 2;
    (wrap.offset_at(middle) == wrap.offset_at(0) ? same : extent) = middle;
  }
  return extent;
}

/// In each, every slot has one offset and one stride for each axis.
std::vector<Box> boxes_of(const Extents& points, std::span<const Slot> slots) {
  std::vector<Box> boxes{{points, points}};
  for (int axis = 0; axis < points.rank(); ++axis) boxes[0].first[axis] = 0;
  for (const Slot& slot : slots) {
    for (const Wrap& wrap : slot.wraps) {
      if (wrap.step == 0) continue;
      const Index cut = cut_of(wrap, points[wrap.axis]);
      for (std::size_t k = boxes.size(); k-- > 0;) {
        if (cut <= boxes[k].first[wrap.axis] || cut >= boxes[k].end[wrap.axis]) continue;
        boxes.push_back(boxes[k]);
        boxes[k].end[wrap.axis] = boxes.back().first[wrap.axis] = cut;
      }
    }
  }
  return boxes;
}

Bound bound_of(const ir::Program& program, std::span<const Slot> slots, const Box& box) {
  Bound bound{.program = &program, .starts = {}, .policies = {}, .scalars = {}};
  bound.may_interpret = true;
  for (std::size_t k = 0; k < slots.size(); ++k) {
    Index offset = slots[k].at.offset;
    for (int axis = 0; axis < box.first.rank(); ++axis)
      offset += box.first[axis] * slots[k].at.strides[axis];
    for (const Wrap& wrap : slots[k].wraps)
      offset += wrap.offset_at(wrap.step == 0 ? 0 : box.first[wrap.axis]);
    const ir::Operand& operand = program.operands[k];
    bound.starts[k].offset = offset * (operand.is_index ? 1 : size_of(operand.type));
    bound.policies[k] = slots[k].at.policy;
  }
  return bound;
}

/// Of the axes that have a bit in `chosen`.
Space space_of(std::span<const Slot> slots, const Box& box, unsigned chosen) {
  Space space{};
  for (int axis = 0; axis < box.first.rank(); ++axis) {
    if ((chosen >> axis & 1) == 0) continue;
    Axis& added = space.axes[space.rank++];
    added.extent = box.end[axis] - box.first[axis];
    for (std::size_t k = 0; k < slots.size(); ++k) added.strides[k] = slots[k].at.strides[axis];
  }
  return space;
}

Launch launch_of(const Kernel& kernel, std::span<const Slot> slots, const Box& box) {
  const ir::Program& program = kernel.program;
  Bound bound = bound_of(program, slots, box);
  Launch launch;
  if (kernel.row_axes != 0) {
    const int key = ops::largest_term_input(program, space_of(slots, box, ~0U));
    Space rows = space_of(slots, box, ~kernel.row_axes);
    Space along = space_of(slots, box, kernel.row_axes);
    ops::simplify(rows, bound, key);
    // A scan has one axis, whose direction must be kept.
    if (along.rank > 1) ops::simplify(along, bound, key);
    launch.problem = detail::RowProgram{bound, rows, along};
  } else if (kernel.kind == Kind::fold || kernel.kind == Kind::compact) {
    const int key = ops::largest_term_input(program, space_of(slots, box, ~0U));
    Space kept = space_of(slots, box, ~kernel.axes);
    Space folded = space_of(slots, box, kernel.axes);
    ops::simplify(kept, bound, key);
    ops::simplify(folded, bound, key);
    launch.problem = detail::Reduction{bound, kept, folded};
  } else if (kernel.kind == Kind::prologue) {
    Space lines = space_of(slots, box, ~kernel.axes);
    Space along = space_of(slots, box, kernel.axes);
    ops::simplify(lines, bound, program.inputs);
    ops::simplify(along, bound, program.inputs);
    launch.problem = detail::Prologue{bound, lines, along};
  } else if (kernel.kind == Kind::scan) {
    Space lines = space_of(slots, box, ~kernel.axes);
    ops::simplify(lines, bound, program.inputs);
    launch.problem =
        detail::Scanning{bound, lines, space_of(slots, box, kernel.axes).axes[0], false};
  } else {
    Space space = space_of(slots, box, ~0U);
    ops::simplify(space, bound, program.inputs);
    launch.problem = detail::Mapping{bound, space};
  }
  std::ranges::transform(bound.starts, launch.starts.begin(), &Bound::Start::offset);
  return launch;
}

}  // namespace

std::vector<Launch> launches_of(const Kernel& kernel, std::span<const Slot> slots) {
  std::vector<Launch> launches;
  for (const Box& box : boxes_of(kernel.points, slots))
    launches.push_back(launch_of(kernel, slots, box));
  return launches;
}

}  // namespace headrace::array
