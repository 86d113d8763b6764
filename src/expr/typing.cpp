#include "expr/typing.hpp"

#include <xxhash.h>

#include <algorithm>
#include <set>

#include "core/fail.hpp"
#include "core/type.hpp"
#include "expr/encodings.hpp"
#include "expr/folds.hpp"

namespace headrace::expr {
namespace {

/// In the order of a program's operands. No operand has the last.
enum class Phase : std::uint8_t { term, finish, output, combine };

bool uses_fp64(const Program& program) {
  const auto is_wide = [](const auto& typed) { return real_type(typed.type) == Type::f64; };
  bool found = std::ranges::any_of(program.operands, is_wide);
  for (const Routine* routine :
       {&program.term, &program.identity, &program.combine, &program.finish}) {
    found = found || std::ranges::any_of(routine->code, is_wide);
  }
  return found;
}

std::array<std::uint64_t, 2> fingerprint_of(const Program& program) {
  std::vector<Bits> words;
  const auto add = [&](auto... numbers) { (words.push_back(static_cast<Bits>(numbers)), ...); };
  add(program.term_inputs, program.inputs, program.scalars, program.operands.size());
  for (const Operand& operand : program.operands) add(operand.type, operand.is_index);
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

class Typing {
 public:
  Typing(const Source& source, const Syntax& syntax, std::span<const Parameter> parameters)
      : source_{source},
        syntax_{syntax},
        parameters_{parameters},
        promotion_{source, std::ranges::any_of(parameters, [](const Parameter& p) {
                     return p.is_array && real_type(p.type) == Type::f64;
                   })} {}

  Typed run() && {
    std::vector<Value> outputs;
    // In the text's order, so that the order of the arguments changes no kernel.
    for (int number = 0; number < std::ssize(syntax_.names); ++number) {
      const Name& name = syntax_.names[number];
      const int argument = argument_of(number);
      if (argument < 0 || !name.is_assigned) continue;
      if (parameters_[argument].is_array) {
        outputs.push_back(output(name, argument));
      } else if (!name.is_input) {
        source_.reject(name.position, "{} is only assigned, but the call gives it a number",
                       name.text);
      }
    }
    const Name& last = *std::ranges::max_element(
        syntax_.names, {}, [](const Name& name) { return name.is_assigned ? name.position : -1; });
    if (outputs.empty())
      source_.reject(last.position, "the call gives no array to an assigned name, such as {}",
                     last.text);
    if (source_.form() != Form::map && folds_.fields().empty()) {
      source_.reject(operands_.back().origin.position, "no output of the call depends on a fold");
    }
    assemble(outputs);
    return std::move(typed_);
  }

 private:
  struct Use {
    Phase phase;
    Origin origin;
    Type type;
  };

  int argument_of(int name) const {
    const auto found = std::ranges::find(parameters_, name, &Parameter::name);
    return found == parameters_.end() ? -1 : static_cast<int>(found - parameters_.begin());
  }

  Value operand(Phase phase, Origin origin, Type type = Type::i64) {
    if (phase == Phase::combine)
      source_.reject(origin.position,
                     "a fold's identity and combination may use numbers, but not arrays");
    const auto found = std::ranges::find_if(operands_, [&](const Use& use) {
      return use.phase == phase && use.origin.kind == origin.kind &&
             use.origin.number == origin.number;
    });
    const auto number = static_cast<Bits>(found - operands_.begin());
    if (number == max_operands)
      source_.reject(origin.position, "the call has more than {} arrays", max_operands);
    type = carrier_of(type, phase == Phase::output);
    if (found == operands_.end()) operands_.push_back({phase, origin, type});
    return graph_.emit(Op::operand, type == Type::boolean ? Type::u8 : type, {}, number);
  }

  Type type_of_argument(int argument, int position) const {
    const Parameter& parameter = parameters_[argument];
    if (is_4_bit(parameter.type)) {
      source_.reject(position, "{} has type {}, which expressions do not take: use convert",
                     syntax_.names[parameter.name].text, name_of(parameter.type));
    }
    return parameter.type;
  }

  /// Arithmetic on f16 or bf16 is done in f32, but gives that type if no other real takes part.
  Type type_of_value(const Name& name) {
    const Number value = promotion_.settled(lower(name.node, Phase::finish));
    const Node& node = syntax_.nodes[name.node];
    if (node.kind == Node::Kind::cast) return node.type;
    const Type part = value.re.type();
    if (value.im) return part == Type::f32 ? Type::c32 : Type::c64;
    std::set<Type> reals;
    for (const Parameter& parameter : parameters_) {
      const bool is_read = parameter.is_array && syntax_.names[parameter.name].is_input;
      if (is_read && is_floating(parameter.type)) reals.insert(parameter.type);
    }
    const bool is_half = reals == std::set{Type::f16} || reals == std::set{Type::bf16};
    return part == Type::f32 && is_half ? *reals.begin() : part;
  }

  Value output(const Name& name, int argument) {
    Type type = type_of_argument(argument, name.position);
    if (parameters_[argument].is_open) {
      typed_.open_types.resize(parameters_.size());
      type = typed_.open_types[argument] = type_of_value(name);
    }
    const Number value = promotion_.stored(lower(name.node, Phase::finish), type, name.position);
    operand(Phase::output, {Origin::Kind::argument, argument, name.position}, type);
    return value.im ? graph_.emit(Op::make_complex, type, {value.re, value.im}) : value.re;
  }

  Number input(const Node& node, Phase phase) {
    const int argument = argument_of(node.number);
    if (argument < 0)
      source_.reject(node.position, "the call has no argument {}", syntax_.names[node.number].text);
    const Type type = type_of_argument(argument, node.position);
    const Type part = real_type(type);
    if (!parameters_[argument].is_array) {
      const auto scalar = [&](int k) {
        return graph_.emit(Op::scalar, part, {}, 2 * static_cast<Bits>(argument) + k);
      };
      Number number{scalar(0), is_complex(type) ? scalar(1) : Value{}};
      number.is_weak = true;
      return number;
    }
    const Value element = operand(phase, {Origin::Kind::argument, argument, node.position}, type);
    if (detail::is_encoded(type)) return decoded(element, type);
    if (!is_complex(type)) return converted(element, compute_type(type));
    return {graph_.emit(Op::real_part, part, {element}),
            graph_.emit(Op::imaginary_part, part, {element})};
  }

  Number literal(const Literal& written) {
    const Value value = graph_.constant(written.type, written.bits);
    Number number = written.is_imaginary ? Number{value.like(0), value} : Number{value};
    number.is_weak = written.type != Type::f32;
    return number;
  }

  Number index(const Node& node, Phase phase) {
    if (source_.form() == Form::reduce && phase == Phase::finish)
      source_.reject(node.position, "index belongs inside a fold");
    const bool is_flat = node.kind == Node::Kind::flat_index;
    return operand(phase, {is_flat ? Origin::Kind::flat_index : Origin::Kind::axis_index,
                           node.number, node.position});
  }

  Number custom_fold(const Node& node) {
    std::array start{lower(node.children[0], Phase::term), lower(node.children[1], Phase::combine)};
    start[0] = promotion_.settled(start[0]);
    promotion_.unify("fold", Domain::any, start, node.position);
    return folds_.add(start[0], start[1], [&](const Folds::States& states) {
      lowered_[{node.number, Phase::combine}] = states.earlier;
      lowered_[{node.number + 1, Phase::combine}] = states.later;
      const Type part = states.earlier.re.type();
      const Type type = !states.earlier.im ? part : part == Type::f32 ? Type::c32 : Type::c64;
      return promotion_.stored(lower(node.children[2], Phase::combine), type, node.position);
    });
  }

  Number fold(const Node& node, Phase phase) {
    if (phase != Phase::finish) source_.reject(node.position, "a fold cannot be inside another");
    if (node.fold >= Fold::min && node.fold <= Fold::argmax) typed_.needs_terms = node.position;
    const Folds::Extras extras{
        .place = [&] { return operand(Phase::term, {Origin::Kind::place, 0, node.position}); },
        .count =
            [&] {
              return source_.form() == Form::scan
                         ? operand(phase, {Origin::Kind::count, 0, node.position})
                         : graph_.emit(Op::scalar, Type::i64, {}, count_of_terms);
            },
        .ddof =
            [&] {
              return node.children.size() > 1 ? lower(node.children[1], phase) : literal({});
            }};
    const Number result =
        node.fold == Fold::custom
            ? custom_fold(node)
            : folds_.add(node.fold, lower(node.children[0], Phase::term), extras, node.position);
    if (folds_.fields().size() > max_fields)
      source_.reject(node.position, "the folds carry more than {} values", max_fields);
    return result;
  }

  Number lower_anew(const Node& node, Phase phase) {
    switch (node.kind) {
      case Node::Kind::literal: return literal(node.literal);
      case Node::Kind::input: return input(node, phase);
      case Node::Kind::axis_index:
      case Node::Kind::flat_index: return index(node, phase);
      case Node::Kind::fold: return fold(node, phase);
      case Node::Kind::cast:
        return promotion_.cast(lowered_.at({node.children[0], phase}), node.type, node.position);
      case Node::Kind::call: {
        Numbers arguments;
        std::ranges::transform(node.children, arguments.begin(),
                               [&](int child) { return lowered_.at({child, phase}); });
        return promotion_.call(*node.function, arguments, node.position);
      }
      default: source_.reject(node.position, "a fold cannot be inside another");
    }
  }

  /// With a list and not by recursion, as a chain of operations may be thousands long.
  Number lower(int root, Phase phase) {
    std::vector<int> waiting{root};
    while (!waiting.empty()) {
      const int number = waiting.back();
      const Node& node = syntax_.nodes[number];
      const auto is_missing = [&](int k) { return !lowered_.contains({k, phase}); };
      const auto child = std::ranges::find_if(node.children, is_missing);
      if (node.kind != Node::Kind::fold && child != node.children.end()) {
        waiting.push_back(*child);
        continue;
      }
      if (is_missing(number)) lowered_[{number, phase}] = lower_anew(node, phase);
      waiting.pop_back();
    }
    return lowered_.at({root, phase});
  }

  /// Returns the program's number for each operand.
  std::vector<Bits> order_operands() {
    Program& program = typed_.program;
    std::vector<Bits> numbers(operands_.size());
    for (const Phase phase : {Phase::term, Phase::finish, Phase::output}) {
      if (phase == Phase::finish) program.term_inputs = static_cast<int>(program.operands.size());
      if (phase == Phase::output) program.inputs = static_cast<int>(program.operands.size());
      for (std::size_t k = 0; k < operands_.size(); ++k) {
        const Use& use = operands_[k];
        if (use.phase != phase) continue;
        numbers[k] = program.operands.size();
        program.operands.push_back({use.type, use.origin.kind != Origin::Kind::argument});
        typed_.origins.push_back(use.origin);
      }
    }
    return numbers;
  }

  void assemble(std::span<const Value> outputs) {
    Program& program = typed_.program;
    const std::vector<Bits> numbers = order_operands();
    const std::vector<Folds::Field>& fields = folds_.fields();
    std::vector<Value> from_host;
    const auto for_device = [&](Value value, Instruction& instruction) {
      const Bits number = instruction.value;
      if (instruction.op == Op::operand) instruction.value = numbers[number];
      if (instruction.op == Op::field) instruction.value = number / 2 + number % 2 * fields.size();
      if (instruction.op == Op::constant || !graph_.is_uniform(value)) return;
      const auto slot =
          static_cast<Bits>(std::ranges::find(from_host, value.id, &Value::id) - from_host.begin());
      if (slot == from_host.size()) from_host.push_back(value);
      instruction = {.op = Op::scalar, .type = instruction.type, .value = slot};
    };
    const auto of_fields = [&](Value Folds::Field::* member) {
      std::vector<Value> results(fields.size());
      std::ranges::transform(fields, results.begin(), member);
      return graph_.routine(results, for_device);
    };
    for (const Folds::Field& field : fields) program.fields.push_back(field.term.type());
    program.sought_extreme = folds_.sought_extreme();
    program.term = of_fields(&Folds::Field::term);
    program.identity = of_fields(&Folds::Field::identity);
    program.combine = of_fields(&Folds::Field::combined);
    program.finish = graph_.routine(outputs, for_device);
    program.scalars = static_cast<int>(from_host.size());
    if (program.scalars > max_scalars) {
      detail::reject(source_.operation(),
                     "{} values depend only on the call's numbers, but the limit is {}",
                     program.scalars, max_scalars);
    }
    program.fingerprint = fingerprint_of(program);
    typed_.needs_fp64 = uses_fp64(program);

    for (const Narrowing& narrowing : promotion_.narrowings()) {
      from_host.push_back(narrowing.value);
      typed_.checks.push_back({narrowing.type, narrowing.position});
    }
    typed_.host = graph_.routine(from_host, [](Value, Instruction&) {});
  }

  const Source& source_;
  const Syntax& syntax_;
  std::span<const Parameter> parameters_;
  Graph graph_;
  Promotion promotion_;
  Folds folds_{promotion_};
  std::vector<Use> operands_;
  std::map<std::pair<int, Phase>, Number> lowered_;
  Typed typed_;
};

}  // namespace

Typed type_text(const Source& source, const Syntax& syntax, std::span<const Parameter> parameters) {
  return Typing{source, syntax, parameters}.run();
}

void compute_scalars(const Source& source, const Typed& typed, const CallNumbers& numbers,
                     std::span<Bits> scalars) {
  const std::vector<Instruction>& code = typed.host.code;
  if (code.empty()) return;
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
  auto result = typed.host.results.begin();
  for (Bits& scalar : scalars.first(typed.program.scalars)) scalar = values[*result++];
  for (const Typed::Check& check : typed.checks) {
    require_fit(source, check.position, values[*result], code[*result].type, check.type);
    ++result;
  }
}

}  // namespace headrace::expr
