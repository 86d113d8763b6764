#include "ir/builder.hpp"

#include <xxhash.h>

#include <algorithm>

namespace headrace::ir {
namespace {

std::array<std::uint64_t, 2> fingerprint_of(const Program& program) {
  std::vector<Bits> words;
  const auto add = [&](auto... numbers) { (words.push_back(static_cast<Bits>(numbers)), ...); };
  add(program.term_inputs, program.term_outputs, program.inputs, program.scalars,
      program.operands.size());
  for (const Operand& operand : program.operands) add(operand.type, operand.is_index);
  for (const auto& [number, span] : program.passes) add(number, span);
  for (const Routine* routine :
       {&program.term, &program.identity, &program.combine, &program.finish}) {
    add(routine->code.size(), routine->results.size());
    for (const auto& [op, type, inputs, value] : routine->code)
      add(op, type, inputs[0], inputs[1], inputs[2], value);
    for (const int result : routine->results) add(result);
  }
  const XXH128_hash_t hash = XXH3_128bits(words.data(), words.size() * sizeof(Bits));
  return {hash.low64, hash.high64};
}

Value part_address(Value address, Value offset, Type type, int part) {
  const auto bytes = static_cast<double>(size_of(type));
  const Value element = address + converted(offset, Type::u64) * address.like(bytes);
  return part == 0 ? element : element + address.like(bytes / 2);
}

}  // namespace

Value Builder::declare(Operand operand, std::optional<Phase> phase) {
  operands_.push_back({operand, phase});
  const Type type = operand.type == Type::boolean ? Type::u8 : operand.type;
  return graph_.emit(Op::operand, type, {}, operands_.size() - 1);
}

Number Builder::load(Phase phase, Type type) {
  return from_element(declare({carrier_of(type, false)}, phase), type);
}

Value Builder::index(Phase phase) { return declare({Type::i64, true}, phase); }

Value Builder::address(Phase phase) { return declare({Type::u64, true}, phase); }

Number Builder::load_at(Value address, Value offset, Type type) {
  const Type part = real_type(type);
  const Type carrier = part == Type::boolean ? Type::u8 : carrier_of(part, false);
  const auto load_part = [&](int k) {
    return from_element(graph_.emit(Op::load, carrier, {part_address(address, offset, type, k)}),
                        part)
        .re;
  };
  return {load_part(0), is_complex(type) ? load_part(1) : Value{}};
}

void Builder::store(Number number, Type type, Phase phase) {
  const bool is_of_term = phase == Phase::term;
  (is_of_term ? term_outputs_ : outputs_).push_back(to_element(number, type));
  declare({carrier_of(type, true)}, is_of_term ? std::optional{phase} : std::nullopt);
  operands_.back().is_term_output = is_of_term;
}

Number Builder::number(Type type, int place) {
  const auto part = [&](int k) {
    return graph_.emit(Op::scalar, real_type(type), {}, static_cast<Bits>(k));
  };
  return {part(place), is_complex(type) ? part(place + 1) : Value{}};
}

Built Builder::build(std::span<const Value> watched) {
  Built built;
  Program& program = built.program;
  const auto append_operands = [&](std::optional<Phase> phase) {
    for (int k = 0; k < operand_count(); ++k) {
      if (operands_[k].phase != phase) continue;
      if (operands_[k].is_term_output) program.term_outputs |= 1U << built.order.size();
      built.order.push_back(k);
      program.operands.push_back(operands_[k].operand);
    }
    return static_cast<int>(built.order.size());
  };
  program.term_inputs = append_operands(Phase::term);
  program.inputs = append_operands(Phase::finish);
  append_operands(std::nullopt);

  const std::vector<Folds::Field>& fields = folds_.fields();
  std::vector<Value> from_host;
  const auto for_device = [&](Value value, Instruction& instruction) {
    const Bits number = instruction.value;
    if (instruction.op == Op::operand)
      instruction.value =
          std::ranges::find(built.order, static_cast<int>(number)) - built.order.begin();
    if (instruction.op == Op::field) instruction.value = number / 2 + number % 2 * fields.size();
    if (instruction.op == Op::scalar && !graph_.is_uniform(value))
      program.scalars = std::max(program.scalars, static_cast<int>(number) + 1);
    if (instruction.op == Op::constant || !graph_.is_uniform(value)) return;
    const auto slot =
        static_cast<Bits>(std::ranges::find(from_host, value.id, &Value::id) - from_host.begin());
    if (slot == from_host.size()) from_host.push_back(value);
    instruction = {.op = Op::scalar, .type = instruction.type, .value = slot};
  };
  const auto of_fields = [&](Value Folds::Field::* member, std::span<const Value> more = {}) {
    std::vector<Value> results(fields.size());
    std::ranges::transform(fields, results.begin(), member);
    results.insert(results.end(), more.begin(), more.end());
    return graph_.routine(results, for_device);
  };
  for (const Folds::Field& field : fields) {
    program.fields.push_back(field.term.type());
    if (field.pass) program.passes.push_back(*field.pass);
  }
  if (term_outputs_.empty()) program.sought_extreme = folds_.sought_extreme();
  program.term = of_fields(&Folds::Field::term, term_outputs_);
  program.identity = of_fields(&Folds::Field::identity);
  program.combine = of_fields(&Folds::Field::combined);
  program.finish = graph_.routine(outputs_, for_device);
  program.scalars += static_cast<int>(from_host.size());
  program.fingerprint = fingerprint_of(program);

  from_host.insert(from_host.end(), watched.begin(), watched.end());
  built.host = graph_.routine(from_host, [](Value, Instruction&) {});
  return built;
}

void run_on_host(const Routine& host, std::span<const Bits> numbers, std::span<Bits> results) {
  const std::vector<Instruction>& code = host.code;
  thread_local std::vector<Bits> values;
  values.resize(code.size());
  for (std::size_t k = 0; k < code.size(); ++k) {
    const auto& [op, type, inputs, value] = code[k];
    const int count = input_count(op);
    values[k] = op == Op::scalar ? numbers[value]
                : count == 0     ? value
                                 : evaluate(code[k], code[inputs[count - 1]].type,
                                            {values[inputs[0]], values[inputs[1]], values[inputs[2]]});
  }
  std::ranges::transform(host.results, results.begin(), [](int k) { return values[k]; });
}

}  // namespace headrace::ir
