// Turns a launch into one of the canonical problems that back ends run.

#include <algorithm>

#include "array/plan.hpp"
#include "ops/space.hpp"

namespace headrace::array {
namespace {

using detail::Axis;
using detail::Bound;
using detail::Space;

Bound bound_of(const Launch& launch) {
  Bound bound{.program = &launch.program, .starts = {}, .policies = {}, .scalars = {}};
  for (std::size_t k = 0; k < launch.slots.size(); ++k) {
    const ir::Operand& operand = launch.program.operands[k];
    const Placement& at = launch.slots[k].at;
    bound.starts[k].offset = at.offset * (operand.is_index ? 1 : size_of(operand.type));
    bound.policies[k] = at.policy;
  }
  return bound;
}

/// Of the axes that have a bit in `chosen`.
Space space_of(const Launch& launch, unsigned chosen) {
  Space space{};
  for (int axis = 0; axis < launch.points.rank(); ++axis) {
    if ((chosen >> axis & 1) == 0) continue;
    Axis& added = space.axes[space.rank++];
    added.extent = launch.points[axis];
    for (std::size_t k = 0; k < launch.slots.size(); ++k)
      added.strides[k] = launch.slots[k].at.strides[axis];
  }
  return space;
}

}  // namespace

void pose_problem(const Kernel& kernel, Launch& launch) {
  const ir::Program& program = launch.program;
  Bound bound = bound_of(launch);
  // The edges of a large map compile beside its middle, and would be slow to interpret.
  bound.may_interpret = launch.points == kernel.points || count_points(kernel.points) < 1 << 20;
  if (kernel.row_axes != 0) {
    const int key = ops::largest_term_input(program, space_of(launch, ~0U));
    Space rows = space_of(launch, ~kernel.row_axes);
    Space along = space_of(launch, kernel.row_axes);
    ops::simplify(rows, bound, key);
    // A scan has one axis, whose direction must be kept.
    if (along.rank > 1) ops::simplify(along, bound, key);
    launch.problem = detail::RowProgram{bound, rows, along};
  } else if (kernel.kind == Kind::fold) {
    const int key = ops::largest_term_input(program, space_of(launch, ~0U));
    Space kept = space_of(launch, ~kernel.axes);
    Space folded = space_of(launch, kernel.axes);
    ops::simplify(kept, bound, key);
    ops::simplify(folded, bound, key);
    launch.problem = detail::Reduction{bound, kept, folded};
  } else if (kernel.kind >= Kind::compact) {
    Space lines = space_of(launch, ~kernel.axes);
    Space along = space_of(launch, kernel.axes);
    ops::simplify(lines, bound, program.inputs);
    ops::simplify(along, bound, program.inputs);
    launch.problem = detail::Prologue{bound, lines, along};
  } else if (kernel.kind == Kind::scan) {
    Space lines = space_of(launch, ~kernel.axes);
    ops::simplify(lines, bound, program.inputs);
    launch.problem = detail::Scanning{bound, lines, space_of(launch, kernel.axes).axes[0], false};
  } else {
    Space space = space_of(launch, ~0U);
    ops::simplify(space, bound, program.inputs);
    launch.problem = detail::Mapping{bound, space};
  }
  std::ranges::transform(bound.starts, launch.starts.begin(), &Bound::Start::offset);
}

}  // namespace headrace::array
