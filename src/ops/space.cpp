#include "ops/space.hpp"

#include <algorithm>
#include <cstdint>

#include "core/index_math.hpp"

namespace headrace::ops {

using namespace detail;

namespace {

void reverse(Axis& axis, std::span<const ir::Operand> operands, std::span<Bound::Start> starts) {
  for (std::size_t k = 0; k < operands.size(); ++k) {
    const Index unit = operands[k].is_index ? 1 : size_of(operands[k].type);
    starts[k].offset += (axis.extent - 1) * axis.strides[k] * unit;
    axis.strides[k] = -axis.strides[k];
  }
}

bool continues(const Axis& fast, const Axis& slow, std::size_t operands) {
  for (std::size_t k = 0; k < operands; ++k) {
    const Checked next = Checked{fast.strides[k]} * fast.extent;
    if (next.overflowed || next.value != slow.strides[k]) return false;
  }
  return true;
}

}  // namespace

int largest_term_input(const ir::Program& program, const Space& space) {
  int largest = program.inputs;
  double most = 0;
  for (int k = 0; k < program.term_inputs; ++k) {
    if (program.operands[k].is_index) continue;
    auto bytes = static_cast<double>(size_of(program.operands[k].type));
    for (int axis = 0; axis < space.rank; ++axis) {
      if (space.axes[axis].strides[k] != 0) bytes *= static_cast<double>(space.axes[axis].extent);
    }
    if (bytes > most) {
      most = bytes;
      largest = k;
    }
  }
  return largest;
}

void simplify(Space& space, std::span<const ir::Operand> operands, std::span<Bound::Start> starts,
              int key) {
  const auto first = space.axes.begin();
  const bool is_empty =
      std::any_of(first, first + space.rank, [](const Axis& axis) { return axis.extent == 0; });
  const auto end =
      std::remove_if(first, first + space.rank, [](const Axis& axis) { return axis.extent == 1; });
  if (is_empty || end == first) {
    space.rank = 1;
    space.axes[0] = {is_empty ? 0 : 1, {}};
    return;
  }
  std::reverse(first, end);
  // As unsigned, a stride of 0 sorts last.
  const auto order = [&](const Axis& axis) {
    return static_cast<std::uint64_t>(axis.strides[key] - 1);
  };
  for (auto axis = first; axis != end; ++axis) {
    if (axis->strides[key] < 0) reverse(*axis, operands, starts);
    std::rotate(std::ranges::upper_bound(first, axis, order(*axis), {}, order), axis, axis + 1);
  }
  auto last = first;
  for (auto axis = first + 1; axis != end; ++axis) {
    if (continues(*last, *axis, operands.size())) {
      last->extent *= axis->extent;
    } else if (++last != axis) {
      *last = *axis;
    }
  }
  space.rank = static_cast<int>(last - first) + 1;
}

}  // namespace headrace::ops
