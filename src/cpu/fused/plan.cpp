#include "cpu/fused/plan.hpp"

#include <algorithm>
#include <span>

#include "cpu/fused/linking.hpp"
#include "ir/routine.hpp"

namespace headrace::cpu::fused {
namespace {

using ir::Bits;
using ir::Instruction;
using ir::Op;
using ir::Routine;

constexpr Index block_bytes = 4096;

/// combine(earlier, term()) as one routine, so that a summand can fuse with its sum. It begins with
/// the earlier fields, and may have unused instructions.
Routine accumulation(const ir::Program& program) {
  Routine joined;
  const std::size_t fields = program.fields.size();
  for (Bits k = 0; k < fields; ++k) joined.code.push_back({Op::field, program.fields[k], {}, k});
  std::vector<int> terms, places;
  for (const Instruction& instruction : program.term.code) {
    terms.push_back(append(joined, instruction, terms));
  }
  for (const Instruction& instruction : program.combine.code) {
    if (instruction.op != Op::field) {
      places.push_back(append(joined, instruction, places));
    } else if (instruction.value < fields) {
      places.push_back(static_cast<int>(instruction.value));
    } else {
      places.push_back(terms[program.term.results[instruction.value - fields]]);
    }
  }
  for (const int result : program.combine.results) joined.results.push_back(places[result]);
  for (const int result : std::span{program.term.results}.subspan(fields))
    joined.results.push_back(terms[result]);
  for (std::size_t k = 0; k < fields && empty_real_chain(Type::f32).has_fma; ++k) {
    if (!program.is_summand(program.term.results[k])) continue;
    const auto [a, b, unused] = joined.code[terms[program.term.results[k]]].inputs;
    joined.code[joined.results[k]] = {Op::fma, program.fields[k], {a, b, static_cast<int>(k)}};
  }
  return joined;
}

/// The part of a routine that its first `count` results need.
Routine first_results(const Routine& routine, std::size_t count) {
  return part_for(routine, std::span{routine.results}.first(count));
}

/// A narrow real that is only widened and rounded again is itself, so a copy need not compute.
Routine without_round_trips(const Routine& routine) {
  std::vector<int> results = routine.results;
  for (int& result : results) {
    const Instruction& rounded = routine.code[result];
    const Instruction& wide = routine.code[rounded.inputs[0]];
    if (rounded.op == Op::convert && wide.op == Op::convert && wide.type == Type::f32 &&
        is_floating(rounded.type) && size_of(rounded.type) == 2 &&
        routine.code[wide.inputs[0]].type == rounded.type)
      result = wide.inputs[0];
  }
  return part_for(routine, results);
}

/// Turns one routine into steps, and adds its uniform values to the plan.
class Assembler {
 public:
  Assembler(Plan& plan, std::vector<int>& free_slots, const Routine& routine)
      : plan_{plan}, free_slots_{free_slots}, results_{routine.results} {
    for (const Instruction& instruction : routine.code) add(instruction);
    // Inputs are copied before any result can replace them.
    for (int& result : results_) {
      if (values_[result].kind == Kind::input) {
        if (results_.size() == 1) code_.echo = values_[result].slot;
        result = add({Op::convert, values_[result].instruction.type, {result}});
      }
      ++values_[result].uses;
    }
  }

  Code assemble() {
    for (Value& value : values_) fuse(value);
    for (int k = 0; k < std::ssize(values_); ++k) {
      if (values_[k].kind != Kind::computed) continue;
      for (const int input : values_[k].inputs()) values_[input].last_use = k;
    }
    for (int k = 0; k < std::ssize(values_); ++k) {
      Value& value = values_[k];
      if (value.kind != Kind::computed) continue;
      value.slot = slot_for(k);
      code_.steps.push_back(step_of(value));
      for (const int input : value.inputs()) release(values_[input]);
    }
    for (int k = 0; k < std::ssize(results_); ++k) {
      Value& value = values_[results_[k]];
      const Type type = value.instruction.type;
      if (value.slot != result_slots + k) {
        const Operation copy{Op::convert, type, type};
        code_.steps.push_back({loop_for(copy),
                               result_slots + k,
                               {value.slot},
                               copy,
                               {value.size(), 0, 0, static_cast<std::uint8_t>(size_of(type))}});
      }
      release(value);
    }
    code_.chain = link_steps(code_.steps, plan_.uniforms);
    return code_;
  }

 private:
  enum class Kind : std::uint8_t { uniform, input, computed, fused_away };

  struct Value {
    Instruction instruction;
    Kind kind = Kind::computed;
    Fusion fusion = Fusion::none;
    int slot = 0;
    int uses = 0;
    int last_use = 0;

    std::uint8_t size() const {
      return static_cast<std::uint8_t>(slot < value_slots ? size_of(instruction.type) : 0);
    }

    std::span<const int> inputs() const {
      const int count = fusion == Fusion::none ? input_count(instruction.op) : 3;
      return {instruction.inputs.data(), static_cast<std::size_t>(count)};
    }
  };

  int add(const Instruction& instruction) {
    Value value{.instruction = instruction,
                .fusion = instruction.op == Op::fma ? Fusion::fma : Fusion::none};
    const auto number = static_cast<int>(instruction.value);
    bool is_uniform = instruction.op != Op::field;
    if (instruction.op == Op::operand) is_uniform = (plan_.uniform_operands >> number & 1) != 0;
    for (const int input : value.inputs()) {
      ++values_[input].uses;
      is_uniform = is_uniform && values_[input].kind == Kind::uniform;
    }
    if (is_uniform) {
      value.kind = Kind::uniform;
      value.slot = plan_.slots++;
      plan_.uniforms.push_back(
          {instruction, &moves_for(size_of(instruction.type)), step_of(value)});
    } else if (value.inputs().empty()) {
      value.kind = Kind::input;
      value.slot = instruction.op == Op::field ? field_slots + number : number;
      if (instruction.op == Op::operand) code_.reads |= 1U << number;
    }
    plan_.widest = std::max(plan_.widest, size_of(instruction.type));
    values_.push_back(value);
    return static_cast<int>(values_.size()) - 1;
  }

  void fuse(Value& sum) {
    const Instruction old = sum.instruction;
    if (sum.kind != Kind::computed || !is_floating(old.type)) return;
    if (old.op != Op::add && old.op != Op::subtract) return;
    for (const int side : {1, 0}) {
      Value& product = values_[old.inputs[side]];
      const auto& [op, type, factors, unused] = product.instruction;
      if (op != Op::multiply || product.kind != Kind::computed || product.uses != 1) continue;
      product.kind = Kind::fused_away;
      sum.instruction.inputs = {factors[0], factors[1], old.inputs[1 - side]};
      const Fusion difference = side == 0 ? Fusion::ab_minus_c : Fusion::c_minus_ab;
      sum.fusion = old.op == Op::add ? Fusion::ab_plus_c : difference;
      return;
    }
  }

  /// Whether writing `result` at instruction `place` could replace an input that is still needed.
  bool would_spoil_input(int result, int place) const {
    return std::ranges::any_of(values_, [&](const Value& value) {
      const bool may_share = value.slot < field_slots || value.slot == field_slots + result;
      return value.kind == Kind::input && may_share && value.last_use > place;
    });
  }

  int slot_for(int place) {
    const auto result = static_cast<int>(std::ranges::find(results_, place) - results_.begin());
    if (result < std::ssize(results_) && !would_spoil_input(result, place)) {
      return result_slots + result;
    }
    if (free_slots_.empty()) return plan_.slots++;
    const int slot = free_slots_.back();
    free_slots_.pop_back();
    return slot;
  }

  void release(Value& value) {
    if (--value.uses == 0 && value.kind == Kind::computed && value.slot >= value_slots) {
      free_slots_.push_back(value.slot);
    }
  }

  Step step_of(const Value& value) const {
    Step step{nullptr, value.slot, {}, {}};
    const std::span<const int> inputs = value.inputs();
    if (inputs.empty()) return step;
    std::ranges::transform(inputs, step.inputs.begin(), [&](int k) { return values_[k].slot; });
    step.operation = {value.instruction.op, value.instruction.type,
                      values_[inputs[0]].instruction.type, value.fusion};
    step.loop = loop_for(step.operation);
    std::ranges::transform(inputs, step.sizes.begin(), [&](int k) { return values_[k].size(); });
    step.sizes.back() = value.size();
    return step;
  }

  Plan& plan_;
  std::vector<int>& free_slots_;
  std::vector<int> results_;
  std::vector<Value> values_;
  Code code_;
};

}  // namespace

Plan::Plan(const ir::Program& program, OperandSet uniform, bool is_scan)
    : uniform_operands{uniform} {
  for (const ir::Operand& operand : program.operands)
    widest = std::max(widest, sizes.emplace_back(size_of(operand.type)));
  for (const Type type : program.fields)
    widest_field = std::max(widest_field, field_sizes.emplace_back(size_of(type)));
  std::vector<int> free_slots;
  const auto assemble = [&](const Routine& routine) {
    return Assembler{*this, free_slots, routine}.assemble();
  };
  if (is_scan) {
    term = assemble(program.term);
  } else {
    accumulate = assemble(first_results(accumulation(program), program.term.results.size()));
  }
  identity = assemble(program.identity);
  combine = assemble(program.combine);
  finish = assemble(without_round_trips(program.finish));

  folds = field_folds(program, is_scan, false);
  state_folds = field_folds(program, is_scan, true);
  if (program.sought_extreme) {
    const Instruction& places = program.term.code[program.term.results[1]];
    if (places.op == Op::operand && program.operands[places.value].is_index) {
      place = static_cast<int>(places.value);
    } else {
      folds.clear();
    }
  }
  if (!folds.empty()) {
    std::vector<int> sources(program.term.results.begin() + std::ssize(program.fields),
                             program.term.results.end());
    for (std::size_t k = folds.size(); k-- > 0;) sources.insert(sources.begin(), folds[k].source);
    fold_terms = assemble(part_for(program.term, sources));
    if (fold_terms.echo >= 0 && !program.operands[fold_terms.echo].is_index)
      folded_operand = fold_terms.echo;
    if (folds.size() == 1) merge = folds[0].columns.merge;
    if (program.fields == std::vector{Type::boolean} && program.term_outputs == 0)
      deciding_byte = std::byte{!folds[0].columns.seeks_least};
  }
  if (!folds.empty() && program.only_adds() && program.term_outputs == 0)
    dot_product = find_dot_product(program);

  // The blocks in use should fit the first cache together. A chain's own values have no blocks.
  const Code& main = program.fields.empty() ? finish : is_scan ? combine : accumulate;
  const bool is_light = main.chain.run || main.steps.size() <= 2;
  block_size = (is_light ? block_bytes : block_bytes / 2) / std::min<Index>(widest, 8);
}

}  // namespace headrace::cpu::fused
