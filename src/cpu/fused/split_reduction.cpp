#include "cpu/fused/split_reduction.hpp"

namespace headrace::cpu::fused {
namespace {

Type stored_as(Type field) { return field == Type::boolean ? Type::u8 : field; }

/// Copies the fields to operands, or the operands to fields.
ir::Routine copies(const std::vector<Type>& fields, ir::Op source) {
  ir::Routine routine;
  for (ir::Bits k = 0; const Type field : fields) {
    const bool loads = source == ir::Op::operand;
    routine.code.push_back({source, loads ? stored_as(field) : field, {}, k++});
    if (field == Type::boolean) {
      const int last = static_cast<int>(routine.code.size()) - 1;
      routine.code.push_back({ir::Op::convert, loads ? field : Type::u8, {last}});
    }
    routine.results.push_back(static_cast<int>(routine.code.size()) - 1);
  }
  return routine;
}

ir::Program part_of(ir::Program program) {
  program.inputs = program.term_inputs;
  program.operands.resize(program.inputs);
  for (const Type field : program.fields) program.operands.push_back({stored_as(field)});
  program.finish = copies(program.fields, ir::Op::field);
  program.fingerprint[0] += 1;
  return program;
}

ir::Program total_of(ir::Program program) {
  const auto fields = static_cast<int>(program.fields.size());
  std::vector<ir::Operand> operands;
  operands.reserve(ir::max_operands);
  for (const Type field : program.fields) operands.push_back({stored_as(field)});
  operands.insert(operands.end(), program.operands.begin() + program.term_inputs,
                  program.operands.end());
  for (ir::Instruction& instruction : program.finish.code) {
    if (instruction.op == ir::Op::operand) instruction.value += fields - program.term_inputs;
  }
  program.operands = std::move(operands);
  program.inputs += fields - program.term_inputs;
  program.term_inputs = fields;
  program.term_outputs = 0;
  program.term = copies(program.fields, ir::Op::operand);
  program.sought_extreme.reset();
  program.fingerprint[0] += 2;
  return program;
}

}  // namespace

SplitReduction::SplitReduction(const detail::Reduction& whole, Index parts)
    : field_bytes_{parts * whole.kept.size() * Index{sizeof(ir::Bits)}},
      part_program_{part_of(*whole.bound.program)},
      total_program_{total_of(*whole.bound.program)},
      total_{whole} {
  const ir::Program& program = *whole.bound.program;
  const int fields = total_program_.term_inputs;
  states_.reserve(fields * field_bytes_);
  total_.bound.program = &total_program_;
  for (int k = program.term_inputs; k < std::ssize(program.operands); ++k) {
    const int place = fields + k - program.term_inputs;
    total_.bound.starts[place] = whole.bound.starts[k];
    total_.bound.policies[place] = whole.bound.policies[k];
    for (int axis = 0; axis < whole.kept.rank; ++axis)
      total_.kept.axes[axis].strides[place] = whole.kept.axes[axis].strides[k];
  }
  total_.folded = {1, {Axis{parts, {}}}};
  place_states(total_, 0, 0);
  std::fill_n(total_.folded.axes[0].strides.begin(), fields, whole.kept.size());
}

void SplitReduction::make_part(detail::Reduction& problem, Index part) const {
  problem.bound.program = &part_program_;
  place_states(problem, part_program_.inputs, part);
}

void SplitReduction::place_states(detail::Reduction& problem, int first, Index part) const {
  for (int k = first; const Type field : part_program_.fields) {
    problem.bound.starts[k] = {states_.data() + (k - first) * field_bytes_,
                               part * problem.kept.size() * size_of(field)};
    problem.bound.policies[k] = CachePolicy::standard;
    Index stride = 1;
    for (Axis& axis : std::span{problem.kept.axes}.first(problem.kept.rank))
      axis.strides[k] = std::exchange(stride, stride * axis.extent);
    for (Axis& axis : std::span{problem.folded.axes}.first(problem.folded.rank))
      axis.strides[k] = 0;
    ++k;
  }
}

}  // namespace headrace::cpu::fused
