#include "ir/graph.hpp"

#include <algorithm>

#include "ir/arithmetic.hpp"

namespace headrace::ir {
namespace {

bool host_computes(Type type) { return type == compute_type(type) && !is_complex(type); }

Bits convert_bits(Bits bits, Type from, Type to) {
  return with_arithmetic_type(from, [&]<class From>(From) {
    return with_arithmetic_type(
        to, [&]<class To>(To) { return to_bits(convert<To>(from_bits<From>(bits))); });
  });
}

}  // namespace

Bits evaluate(const Instruction& instruction, Type from, const std::array<Bits, 3>& inputs) {
  const Op op = instruction.op;
  if (op == Op::convert) return convert_bits(inputs[0], from, instruction.type);
  if (op == Op::reinterpret) return inputs[0];
  if (op == Op::select) return inputs[inputs[0] != 0 ? 1 : 2];
  return with_arithmetic_type(from == Type::boolean ? Type::u8 : from, [&]<class T>(T) -> Bits {
    using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;
    const auto a = from_bits<Stored>(inputs[0]);
    const auto b = from_bits<Stored>(inputs[1]);
    if (is_comparison(op)) return compare(op, a, b) ? 1 : 0;
    return to_bits(ir::apply(op, a, b, from_bits<Stored>(inputs[2])));
  });
}

Type Value::type() const { return (*graph)[*this].type; }

Value Value::like(double number) const {
  return converted(graph->constant(Type::f64, to_bits(number)), type());
}

Value Graph::emit(Op op, Type type, std::initializer_list<Value> inputs, Bits value) {
  Instruction instruction{op, type, {}, value};
  bool is_uniform = op != Op::operand && op != Op::field && host_computes(type) &&
                    (op != Op::scalar || has_uniform_scalars_);
  bool is_constant = inputs.size() > 0;
  std::array<Bits, 3> constants{};
  Type from = type;
  std::size_t k = 0;
  for (const Value input : inputs) {
    is_uniform = is_uniform && uniform_[input.id];
    is_constant = is_constant && code_[input.id].op == Op::constant;
    from = input.type();
    constants[k] = code_[input.id].value;
    instruction.inputs[k++] = input.id;
  }
  if (is_uniform && is_constant) return constant(type, evaluate(instruction, from, constants));

  const auto [entry, is_new] =
      known_.try_emplace({op, type, instruction.inputs, value}, static_cast<int>(code_.size()));
  if (is_new) {
    code_.push_back(instruction);
    uniform_.push_back(is_uniform);
  }
  return {this, entry->second};
}

Routine Graph::routine(std::span<const Value> results,
                       const std::function<void(Value, Instruction&)>& cut) {
  std::map<int, Instruction> needed;
  std::vector<int> waiting(results.size());
  std::ranges::transform(results, waiting.begin(), &Value::id);
  while (!waiting.empty()) {
    const int id = waiting.back();
    waiting.pop_back();
    const auto [entry, is_new] = needed.emplace(id, code_[id]);
    if (!is_new) continue;
    Instruction& instruction = entry->second;
    cut({this, id}, instruction);
    waiting.insert(waiting.end(), instruction.inputs.begin(),
                   instruction.inputs.begin() + input_count(instruction.op));
  }

  Routine routine;
  std::vector<int> places(code_.size());
  for (auto& [id, instruction] : needed) {
    for (int k = 0; k < input_count(instruction.op); ++k)
      instruction.inputs[k] = places[instruction.inputs[k]];
    places[id] = static_cast<int>(routine.code.size());
    routine.code.push_back(instruction);
  }
  for (const Value result : results) routine.results.push_back(places[result.id]);
  return routine;
}

Value operation(Op op, Value a) { return a.graph->emit(op, a.type(), {a}); }

Value operation(Op op, Value a, Value b) {
  if (!is_comparison(op)) return a.graph->emit(op, a.type(), {a, b});
  const Type type = a.type() == Type::boolean ? Type::u8 : a.type();
  return a.graph->emit(op, Type::boolean, {converted(a, type), converted(b, type)});
}

Value select(Value condition, Value chosen, Value otherwise) {
  const Instruction test = (*condition.graph)[condition];
  if (test.op == Op::constant) return test.value != 0 ? chosen : otherwise;
  return condition.graph->emit(Op::select, chosen.type(), {condition, chosen, otherwise});
}

Value fma(Value a, Value b, Value c) { return a.graph->emit(Op::fma, a.type(), {a, b, c}); }

Value converted(Value value, Type type) {
  return value.type() == type ? value : value.graph->emit(Op::convert, type, {value});
}

Value reinterpreted(Value value, Type type) {
  return value.graph->emit(Op::reinterpret, type, {value});
}

}  // namespace headrace::ir
