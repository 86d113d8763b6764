#include "reference/expression.hpp"

#include <algorithm>
#include <array>

namespace headrace::reference {
namespace {

using Steps = std::vector<std::size_t>;

bool is_fold(const Node& node) {
  return node.kind == Node::Kind::fold || node.kind == Node::Kind::custom_fold;
}

/// The nodes that give `root` its value, in order. What is inside a fold is left to that fold.
Steps steps_to(const Graph& graph, std::size_t root) {
  std::vector<bool> is_needed(root + 1);
  is_needed[root] = true;
  Steps steps;
  for (std::size_t k = root + 1; k-- > 0;) {
    if (!is_needed[k]) continue;
    steps.push_back(k);
    if (is_fold(graph.nodes[k])) continue;
    for (const std::size_t argument : graph.nodes[k].arguments) is_needed[argument] = true;
  }
  std::ranges::reverse(steps);
  return steps;
}

/// The type with the most rounding that a device may fold this term in.
Type narrowest(const Value& term, Type type) {
  if (!term.has_open_width || !is_floating(type)) return type;
  return is_complex(type) ? Type::c32 : Type::f32;
}

void broadcast_into(Shape& shape, const Shape& other) {
  if (other.size() > shape.size()) shape.insert(shape.begin(), other.size() - shape.size(), 1);
  for (std::size_t back = 1; back <= other.size(); ++back) {
    if (const Index extent = other[other.size() - back]; extent != 1) {
      shape[shape.size() - back] = extent;
    }
  }
}

}  // namespace

/// Holds a value for each node. A copy can work on another thread.
class Expression::Evaluator {
 public:
  explicit Evaluator(const Expression& call) : call_{call}, values_(call.graph_.nodes.size()) {}

  /// A fold of the first `count` terms of a line.
  struct Partial {
    Shape line;  ///< the index of its first term
    Index count = 0;
    Fold built_in{Fold::Kind::sum, Type::f64};
    Value custom = {};
  };

  /// Folds must have been given their values by fold_up_to.
  const Value& run(const Steps& steps, const Shape& index) {
    for (const std::size_t k : steps) {
      const Node& node = call_.graph_.nodes[k];
      if (!is_fold(node) && node.kind != Node::Kind::parameter) values_[k] = value_of(node, index);
    }
    return values_[steps.back()];
  }

  /// Goes on from `partial` if that is an earlier part of the same line.
  void fold_up_to(std::size_t fold, const Shape& line, Index count, Partial& partial) {
    node_ = &call_.graph_.nodes[fold];
    term_steps_ = steps_to(call_.graph_, node_->arguments[0]);
    last_steps_ = steps_to(call_.graph_, node_->arguments.back());
    const Partial none = no_terms(line);
    if (partial.count == 0 || partial.line != line || partial.count > count) partial = none;
    Partial rest;
#pragma omp parallel if (count - partial.count > terms_of_a_task)
#pragma omp single
    rest = fold_range(none, partial.count, count - partial.count);
    merge(partial, rest);
    const bool has_ddof = node_->kind == Node::Kind::fold && node_->arguments.size() > 1;
    const Real ddof = has_ddof ? run(last_steps_, line).number.value.real() : 0;
    values_[fold] = is_custom() ? partial.custom : partial.built_in.result(ddof);
  }

 private:
  static constexpr Index terms_of_a_task = 1 << 16;

  bool is_custom() const { return node_->kind == Node::Kind::custom_fold; }

  Value value_of(const Node& node, const Shape& index) const {
    std::array<Value, 3> arguments;
    switch (node.kind) {
      case Node::Kind::operand: {
        const Operand& operand = call_.operands_[node.number];
        const bool exists = call_.terms() > 0 || count_of(operand.shape) > 0;
        return {{exists ? operand[index] : 0}, compute_type(operand.type), operand.is_weak};
      }
      case Node::Kind::index: return {{static_cast<Real>(index_value(node, index))}, Type::i64};
      case Node::Kind::cast: return cast(node.value.type, values_[node.arguments[0]]);
      case Node::Kind::operation:
        std::ranges::transform(node.arguments, arguments.begin(),
                               [&](std::size_t k) { return values_[k]; });
        return result_of(*node.operation, std::span{arguments}.first(node.arguments.size()));
      default: return node.value;
    }
  }

  Index index_value(const Node& node, const Shape& index) const {
    if (!node.arguments.empty()) {
      const auto axis = static_cast<Index>(values_[node.arguments[0]].number.value.real());
      return index[axis < 0 ? axis + index.size() : axis];
    }
    Index flat = 0;
    for (std::size_t axis = 0; axis < index.size(); ++axis) {
      flat = flat * call_.shape_[axis] + index[axis];
    }
    return flat;
  }

  Partial no_terms(const Shape& line) {
    const Value term = run(term_steps_, line);
    if (!is_custom()) return {line, 0, {node_->fold, narrowest(term, term.type)}};
    const Value identity = run(steps_to(call_.graph_, node_->arguments[1]), line);
    const Type type = common_type(term, identity);
    return {.line = line, .custom = cast(narrowest(term, type), identity)};
  }

  void merge(Partial& partial, const Partial& later) {
    if (!is_custom()) {
      partial.built_in.merge(later.built_in);
    } else if (later.count > 0) {
      values_[node_->arguments[2]] = partial.custom;
      values_[node_->arguments[3]] = later.custom;
      partial.custom =
          partial.count == 0 ? later.custom : cast(later.custom.type, run(last_steps_, later.line));
    }
    partial.count += later.count;
  }

  /// By halves, so that a custom fold's rounding grows as the logarithm of the count.
  Partial fold_range(const Partial& none, Index first, Index count) {
    if (count <= (is_custom() ? 1 : 4096)) return fold_in_order(none, first, count);
    const Index half = count / 2;
    Partial left;
    if (count > terms_of_a_task) {
      Evaluator other = *this;
#pragma omp task shared(left, none) firstprivate(other)
      left = other.fold_range(none, first, half);
    } else {
      left = fold_range(none, first, half);
    }
    const Partial right = fold_range(none, first + half, count - half);
#pragma omp taskwait
    merge(left, right);
    return left;
  }

  Partial fold_in_order(Partial partial, Index first, Index count) {
    const Shape& axes = call_.axes_;
    const Shape start = index_of(first, call_.folded_shape_);
    Shape index = partial.line;
    for (std::size_t k = 0; k < axes.size(); ++k) index[axes[k]] = start[k];
    for (; partial.count < count; ++partial.count) {
      const Value& term = run(term_steps_, index);
      if (is_custom()) {
        partial.custom = cast(partial.custom.type, term);
      } else {
        partial.built_in.add(term.number);
      }
      for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
        if (++index[*axis] < call_.shape_[*axis]) break;
        index[*axis] = 0;
      }
    }
    return partial;
  }

  const Expression& call_;
  std::vector<Value> values_;
  // The fold in hand, and the steps to its term and to its last argument.
  const Node* node_ = nullptr;
  Steps term_steps_;
  Steps last_steps_;
};

Expression::Expression(std::string_view text, std::vector<Operand> operands, const Folding& folding)
    : operands_{std::move(operands)}, graph_{parse(text, operands_)}, folding_{folding} {
  for (const Node& node : graph_.nodes) {
    if (!folding.reduces && node.kind == Node::Kind::operand) {
      broadcast_into(shape_, operands_[node.number].shape);
    }
    if (!folding.reduces || !is_fold(node)) continue;
    for (const std::size_t k : steps_to(graph_, node.arguments[0])) {
      const Node& inner = graph_.nodes[k];
      if (inner.kind == Node::Kind::operand) broadcast_into(shape_, operands_[inner.number].shape);
    }
  }
  const Index rank = std::ssize(shape_);
  for (Index axis = 0; axis < rank; ++axis) {
    const auto is_this = [&](Index given) { return given == axis || given == axis - rank; };
    if (folding.axes ? std::ranges::none_of(*folding.axes, is_this) : !folding.reduces) continue;
    axes_.push_back(axis);
    folded_shape_.push_back(shape_[axis]);
  }
  terms_ = count_of(folded_shape_);
}

std::vector<Number> Expression::evaluate(const Operand& output,
                                         const std::vector<Shape>& indices) const {
  const Steps steps = steps_to(graph_, graph_.names.at(output.name));
  Evaluator evaluator{*this};
  std::map<std::size_t, Evaluator::Partial> partials;
  std::vector<Number> numbers;
  for (const Shape& index : indices) {
    Shape line = index;
    for (const Index axis : axes_) {
      if (index.size() < shape_.size()) line.insert(line.begin() + axis, 0);
      line[axis] = 0;
    }
    const bool scans = !folding_.reduces && !axes_.empty();
    const Index count = scans ? index[axes_[0]] + (folding_.prefix == inclusive ? 1 : 0) : terms();
    for (const std::size_t k : steps) {
      if (is_fold(graph_.nodes[k])) evaluator.fold_up_to(k, line, count, partials[k]);
    }
    numbers.push_back(cast(output.type, evaluator.run(steps, index)).number);
  }
  return numbers;
}

}  // namespace headrace::reference
