#include "lang/typing.hpp"

#include <algorithm>
#include <set>

#include "core/fail.hpp"
#include "ir/builder.hpp"

namespace headrace::lang {
namespace {

using ir::Number;
using ir::Op;

/// The part of a program that a node is lowered for. `combine` has no operands.
enum class Part : std::uint8_t { term, finish, combine };

class Typing {
 public:
  /// `wide_outputs` are names whose loose reals need f64, though they have no array of it.
  Typing(const Source& source, const Syntax& syntax, std::span<const Parameter> parameters,
         std::set<int>& wide_outputs)
      : source_{source}, syntax_{syntax}, parameters_{parameters}, wide_outputs_{wide_outputs} {}

  /// Adds to `wide_outputs`. If that grows, the result is of no use.
  Typed run() && {
    int outputs = 0;
    // In the text's order, so that the order of the arguments changes no kernel.
    for (int number = 0; number < std::ssize(syntax_.names); ++number) {
      const Name& name = syntax_.names[number];
      const int argument = argument_of(number);
      if (argument < 0 || !name.is_assigned) continue;
      if (parameters_[argument].is_array) {
        output(name, argument);
        ++outputs;
      } else if (!name.is_input) {
        source_.reject(name.position, "{} is only assigned, but the call gives it a number",
                       name.text);
      }
    }
    const Name& last = *std::ranges::max_element(
        syntax_.names, {}, [](const Name& name) { return name.is_assigned ? name.position : -1; });
    if (outputs == 0)
      source_.reject(last.position, "the call gives no array to an assigned name, such as {}",
                     last.text);
    if (source_.form() != Form::map && builder_.folds().fields().empty()) {
      source_.reject(origins_.back().position, "no output of the call depends on a fold");
    }
    finish();
    return std::move(typed_);
  }

 private:
  int argument_of(int name) const {
    const auto found = std::ranges::find(parameters_, name, &Parameter::name);
    return found == parameters_.end() ? -1 : static_cast<int>(found - parameters_.begin());
  }

  void add_origin(const Origin& origin) {
    if (origins_.size() == ir::max_operands)
      source_.reject(origin.position, "the call has more than {} arrays", ir::max_operands);
    origins_.push_back(origin);
  }

  /// An input of the program. With no type it is an index.
  Number operand(Part part, const Origin& origin, std::optional<Type> type = {}) {
    if (part == Part::combine)
      source_.reject(origin.position,
                     "a fold's identity and combination may use numbers, but not arrays");
    Number& known = operands_[{part, origin.kind, origin.number}];
    if (known.re) return known;
    add_origin(origin);
    const ir::Phase phase = part == Part::term ? ir::Phase::term : ir::Phase::finish;
    return known = type ? builder_.load(phase, *type) : builder_.index(phase);
  }

  Type type_of_argument(int argument, int position) const {
    const Parameter& parameter = parameters_[argument];
    if (is_4_bit(parameter.type)) {
      source_.reject(position, "{} has type {}, which expressions do not take: use convert",
                     syntax_.names[parameter.name].text, name_of(parameter.type));
    }
    return parameter.type;
  }

  /// The types of the arrays and typed numbers that a node depends on.
  std::set<Type> array_types_under(int root) const {
    std::set<Type> types;
    std::vector<bool> is_used(root + 1);
    is_used[root] = true;
    for (int number = root; number >= 0; --number) {
      const Node& node = syntax_.nodes[number];
      if (!is_used[number]) continue;
      for (const int child : node.children) is_used[child] = true;
      const int argument = node.kind == Node::Kind::input ? argument_of(node.number) : -1;
      if (argument >= 0 && (parameters_[argument].is_array || parameters_[argument].given_as))
        types.insert(parameters_[argument].type);
    }
    return types;
  }

  /// Arithmetic on f16 or bf16 is done in f32, but gives that type if no other real takes part.
  Type type_of_value(const Node& node, const Quantity& value, std::set<Type> arrays) {
    if (node.kind == Node::Kind::cast) return node.type;
    std::erase_if(arrays, [](Type type) { return !is_floating(type); });
    const bool is_half = arrays == std::set{Type::f16} || arrays == std::set{Type::bf16};
    const Type type = promotion_.settled(value).type();
    return type == Type::f32 && is_half ? *arrays.begin() : type;
  }

  /// Each output is lowered by itself, so that no other statement can change its type or its value.
  /// The builder shares what comes out the same.
  void output(const Name& name, int argument) {
    const Parameter& parameter = parameters_[argument];
    Type type = type_of_argument(argument, name.position);
    const std::set<Type> arrays = array_types_under(name.node);
    const bool is_wide = arrays.contains(Type::f64) || arrays.contains(Type::c64) ||
                         (parameter.is_open ? arrays.empty() : real_type(type) == Type::f64) ||
                         wide_outputs_.contains(parameter.name);
    promotion_.start_output(is_wide);
    lowered_.clear();
    const Quantity value = lower(name.node, Part::finish);
    if (parameter.is_open) {
      typed_.open_types.resize(parameters_.size());
      type = typed_.open_types[argument] = type_of_value(syntax_.nodes[name.node], value, arrays);
    }
    promotion_.require_storable(value, type, name.position);
    if (!is_wide && promotion_.needs_wide()) wide_outputs_.insert(parameter.name);
    add_origin({Origin::Kind::argument, argument, name.position});
    builder_.store(value, type);
  }

  Quantity input(const Node& node, Part part) {
    const int argument = argument_of(node.number);
    if (argument < 0)
      source_.reject(node.position, "the call has no argument {}", syntax_.names[node.number].text);
    const Type type = type_of_argument(argument, node.position);
    if (const std::optional<Type> given = parameters_[argument].given_as)
      return promotion_.cast(builder_.number(*given, 2 * argument), type, node.position);
    if (!parameters_[argument].is_array)
      return {builder_.number(type, 2 * argument), Strength::weak};
    return operand(part, {Origin::Kind::argument, argument, node.position}, type);
  }

  Quantity literal(const Literal& written) {
    const ir::Value value = builder_.constant(written.type, written.bits);
    return {written.is_imaginary ? Number{value.like(0), value} : Number{value},
            written.type == Type::f32 ? Strength::strong : Strength::weak};
  }

  Quantity index(const Node& node, Part part) {
    if (source_.form() == Form::reduce && part == Part::finish)
      source_.reject(node.position, "index belongs inside a fold");
    const bool is_flat = node.kind == Node::Kind::flat_index;
    return operand(part, {is_flat ? Origin::Kind::flat_index : Origin::Kind::axis_index,
                          node.number, node.position});
  }

  Number custom_fold(const Node& node, const Quantity& term, const Quantity& identity) {
    return builder_.folds().custom(term, identity, [&](const ir::Folds::States& states) {
      lowered_[{node.number, Part::combine}] = states.earlier;
      lowered_[{node.number + 1, Part::combine}] = states.later;
      const Quantity combined = lower(node.children[2], Part::combine);
      promotion_.require_storable(combined, states.earlier.type(), node.position);
      return ir::cast(combined, states.earlier.type());
    });
  }

  Number built_in_fold(const Node& node, const Quantity& term) {
    ir::Folds& folds = builder_.folds();
    const bool seeks_least =
        node.fold == Fold::min || node.fold == Fold::argmin || node.fold == Fold::all;
    const Op op = seeks_least ? Op::min : Op::max;
    const Type part = term.re.type();
    switch (node.fold) {
      case Fold::sum: return folds.sum(term);
      case Fold::prod: return folds.product(term);
      case Fold::any:
      case Fold::all: return folds.extreme(op, is_nonzero(term));
      case Fold::min:
      case Fold::max: return folds.extreme(op, term.re);
      case Fold::argmin:
      case Fold::argmax:
        return folds.place_of_extreme(
            op, term.re, operand(Part::term, {Origin::Kind::place, 0, node.position}).re);
      case Fold::mean: {
        const Number count = source_.form() == Form::scan
                                 ? operand(Part::finish, {Origin::Kind::count, 0, node.position})
                                 : builder_.number(Type::i64, count_of_terms);
        return folds.sum(term) / converted(count, part);
      }
      default: {
        const Quantity correction =
            node.children.size() > 1 ? lower(node.children[1], Part::finish) : literal({});
        return folds.variance(term, promotion_.cast(correction, part, node.position).re);
      }
    }
  }

  Quantity fold(int number, Part part) {
    const Node& node = syntax_.nodes[number];
    if (part != Part::finish) source_.reject(node.position, "a fold cannot be inside another");
    const bool is_custom = node.fold == Fold::custom;
    const bool is_ordered = node.fold >= Fold::min && node.fold <= Fold::argmax;
    if (is_ordered) typed_.needs_terms = node.position;
    std::vector start{promotion_.settled(lower(node.children[0], Part::term))};
    if (is_custom) start.push_back(lower(node.children[1], Part::combine));
    const Domain domain = is_ordered                                          ? Domain::ordered
                          : node.fold == Fold::mean || node.fold == Fold::var ? Domain::floating
                                                                              : Domain::any;
    promotion_.unify(name_of(node.fold), domain, start, node.position);

    const Quantity& term = start[0];
    Number& result = folded_[{number, term.re.id, term.im.id}];
    if (!result.re)
      result = is_custom ? custom_fold(node, term, start[1]) : built_in_fold(node, term);
    if (builder_.folds().fields().size() > ir::max_fields)
      source_.reject(node.position, "the folds carry more than {} values", ir::max_fields);
    return {result, is_floating(result.type()) ? term.strength : Strength::strong};
  }

  Quantity lower_anew(int number, Part part) {
    const Node& node = syntax_.nodes[number];
    switch (node.kind) {
      case Node::Kind::literal: return literal(node.literal);
      case Node::Kind::input: return input(node, part);
      case Node::Kind::axis_index:
      case Node::Kind::flat_index: return index(node, part);
      case Node::Kind::fold: return fold(number, part);
      case Node::Kind::cast:
        return promotion_.cast(lowered_.at({node.children[0], part}), node.type, node.position);
      case Node::Kind::call: {
        std::vector<Quantity> arguments(node.children.size());
        std::ranges::transform(node.children, arguments.begin(),
                               [&](int child) { return lowered_.at({child, part}); });
        return promotion_.call(*node.function, arguments, node.position);
      }
      default: source_.reject(node.position, "a fold cannot be inside another");
    }
  }

  /// With a list and not by recursion, as a chain of operations may be thousands long.
  Quantity lower(int root, Part part) {
    std::vector<int> waiting{root};
    while (!waiting.empty()) {
      const int number = waiting.back();
      const Node& node = syntax_.nodes[number];
      const auto is_missing = [&](int k) { return !lowered_.contains({k, part}); };
      const auto child = std::ranges::find_if(node.children, is_missing);
      if (node.kind != Node::Kind::fold && child != node.children.end()) {
        waiting.push_back(*child);
        continue;
      }
      if (is_missing(number)) lowered_[{number, part}] = lower_anew(number, part);
      waiting.pop_back();
    }
    return lowered_.at({root, part});
  }

  void finish() {
    ir::Built built = builder_.build(promotion_.checked_values());
    if (built.program.scalars > ir::max_scalars) {
      detail::reject(source_.operation(),
                     "{} values depend only on the call's numbers, but the limit is {}",
                     built.program.scalars, ir::max_scalars);
    }
    for (const int operand : built.order) typed_.origins.push_back(origins_[operand]);
    typed_.needs_fp64 = built.program.uses_fp64();
    typed_.program = std::move(built.program);
    typed_.host = std::move(built.host);
    typed_.checks = promotion_.checks();
  }

  const Source& source_;
  const Syntax& syntax_;
  std::span<const Parameter> parameters_;
  std::set<int>& wide_outputs_;
  ir::Builder builder_;
  Promotion promotion_{source_};
  std::vector<Origin> origins_;  // in the builder's order
  std::map<std::tuple<Part, Origin::Kind, int>, Number> operands_;
  std::map<std::array<int, 3>, Number> folded_;  // by the fold's node, and the parts of its term
  std::map<std::pair<int, Part>, Quantity> lowered_;  // for the present output
  Typed typed_;
};

}  // namespace

Typed type_text(const Source& source, const Syntax& syntax, std::span<const Parameter> parameters) {
  std::set<int> wide_outputs;
  Typed typed = Typing{source, syntax, parameters, wide_outputs}.run();
  if (!wide_outputs.empty()) typed = Typing{source, syntax, parameters, wide_outputs}.run();
  return typed;
}

void compute_scalars(const Source& source, const Typed& typed, const CallNumbers& numbers,
                     std::span<ir::Bits> scalars) {
  if (typed.host.code.empty()) return;
  if (typed.checks.empty()) return run_on_host(typed.host, numbers, scalars);
  thread_local std::vector<ir::Bits> results;
  results.resize(typed.host.results.size());
  run_on_host(typed.host, numbers, results);
  auto checked = results.begin() + typed.program.scalars;
  std::copy(results.begin(), checked, scalars.begin());
  for (const Check& check : typed.checks) {
    check.require(source, checked[0], checked[1]);
    checked += 2;
  }
}

}  // namespace headrace::lang
