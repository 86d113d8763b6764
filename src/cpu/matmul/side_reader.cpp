#include "cpu/matmul/side_reader.hpp"

#include <bit>

#include "cpu/fused/executor.hpp"
#include "ir/routine.hpp"

namespace headrace::cpu {
namespace {

ir::Program with_one_output(const ir::Program& program, int output) {
  ir::Program map = program;
  map.operands.pop_back();
  map.fingerprint[0] += 1 + output;
  map.finish = part_for(program.finish, {&program.finish.results[output], 1});
  return map;
}

}  // namespace

SideReader::SideReader(const detail::MatrixProduct& product, int side)
    : product_{product}, side_{side} {
  if (!product.is_plain[side]) map_ = with_one_output(*product.bound.program, side);
  for (unsigned rest = product.inputs[side]; rest != 0; rest &= rest - 1) {
    const int k = std::countr_zero(rest);
    if (product.lines.strides[k] == 1 && product.depth.strides[k] != 0) has_adjacent_lines_ = true;
  }
}

Index SideReader::offset_of(int operand, Index member, Index line, Index term) const {
  const ir::Operand& own = product_.bound.program->operands[operand];
  const Index elements = offset_of_member(product_.batch, operand, member) +
                         line * product_.lines.strides[operand] +
                         term * product_.depth.strides[operand];
  return product_.bound.starts[operand].offset + elements * (own.is_index ? 1 : size_of(own.type));
}

fused::Factor SideReader::read(Index member, Range lines, Range terms, void* buffer) const {
  const unsigned inputs = product_.inputs[side_];
  if (product_.is_plain[side_]) {
    const int k = std::countr_zero(inputs);
    return {static_cast<const std::byte*>(product_.bound.starts[k].handle) +
                offset_of(k, member, lines.first, terms.first),
            lines.size(), product_.lines.strides[k], product_.depth.strides[k]};
  }
  const fused::Factor tile{buffer, lines.size(), has_adjacent_lines_ ? 1 : terms.size(),
                           has_adjacent_lines_ ? lines.size() : 1};
  detail::Mapping mapping{product_.bound, {}};
  mapping.bound.program = &map_;
  mapping.bound.starts[map_.inputs] = {buffer, 0};
  mapping.bound.policies[map_.inputs] = CachePolicy::keep;
  detail::Axis across{lines.size(), {}};
  detail::Axis along{terms.size(), {}};
  across.strides[map_.inputs] = tile.line_stride;
  along.strides[map_.inputs] = tile.term_stride;
  for (unsigned rest = inputs; rest != 0; rest &= rest - 1) {
    const int k = std::countr_zero(rest);
    mapping.bound.starts[k].offset = offset_of(k, member, lines.first, terms.first);
    across.strides[k] = product_.lines.strides[k];
    along.strides[k] = product_.depth.strides[k];
  }
  auto& axes = mapping.space.axes;
  const bool lines_come_first = along.extent == 1 || (has_adjacent_lines_ && across.extent > 1);
  axes[0] = lines_come_first ? across : along;
  axes[1] = lines_come_first ? along : across;
  bool continues = true;
  for (int k = 0; k <= map_.inputs; ++k)
    continues = continues && axes[1].strides[k] == axes[0].extent * axes[0].strides[k];
  if (continues) axes[0].extent *= axes[1].extent;
  mapping.space.rank = continues || axes[1].extent == 1 ? 1 : 2;
  thread_local fused::Executor executor;
  run_mapping(executor, mapping);
  return tile;
}

}  // namespace headrace::cpu
