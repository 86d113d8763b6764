#include "headrace/expression.hpp"

#include <algorithm>
#include <utility>

#include "core/extents.hpp"
#include "core/fail.hpp"
#include "ops/fused/binding.hpp"
#include "ops/space.hpp"
#include "problems/backend.hpp"

namespace headrace {

using namespace detail;
using ops::AxisSet;
using ops::Binding;

namespace {

bool has(AxisSet axes, int axis) { return (axes >> axis & 1) != 0; }

/// Every operand runs over the outputs' shape.
void lay_out_elements(const Binding& binding, const Extents& shape, AxisSet folded, Space& space) {
  binding.require_output_shape(shape);
  binding.lay_out(space, shape, binding.operand_count(), folded);
  binding.require_apart(space, 0);
}

/// `axes` is null for all of them.
AxisSet folded_axes(const Binding& binding, const Extents& shape, const Extents* axes) {
  AxisSet folded = axes ? 0 : ~0U;
  for (int k = 0; axes && k < axes->rank(); ++k) {
    const int axis = binding.axis_of(shape, (*axes)[k]);
    if (has(folded, axis)) reject("Reduce", "axes = {} has axis {} twice", to_string(*axes), axis);
    folded |= 1U << axis;
  }
  return folded;
}

Extents result_shape(const Extents& shape, AxisSet folded, bool keeps_axes) {
  std::array<Index, max_rank> extents{};
  std::size_t rank = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (keeps_axes || !has(folded, axis)) extents[rank++] = has(folded, axis) ? 1 : shape[axis];
  }
  return Extents{std::span<const Index>{extents}.first(rank)};
}

void require_broadcasts_to(const Binding& binding, int operand, const Extents& result) {
  const Extents& shape = binding.array(operand)->shape();
  bool fits = shape.rank() <= result.rank();
  for (int k = 1; fits && k <= shape.rank(); ++k) {
    fits = shape[shape.rank() - k] == 1 || shape[shape.rank() - k] == result[result.rank() - k];
  }
  if (!fits) {
    reject("Reduce",
           "{} is read outside the folds, but its shape {} does not broadcast to the result's, {}",
           binding.name(operand), to_string(shape), to_string(result));
  }
}

/// Moves the folded axes of `reduction.kept` to `reduction.folded`, and lays the other operands
/// along the rest.
void split_axes(const Binding& binding, const Extents& result, AxisSet folded,
                Reduction& reduction) {
  const int rank = std::exchange(reduction.kept.rank, 0);
  reduction.folded.rank = 0;
  for (int axis = 0; axis < rank; ++axis) {
    Space& space = has(folded, axis) ? reduction.folded : reduction.kept;
    const int in_result = result.rank() == rank ? axis : space.rank;
    Axis& moved = space.axes[space.rank++] = reduction.kept.axes[axis];
    if (has(folded, axis)) continue;
    for (int k = binding.typed().program.term_inputs; k < binding.operand_count(); ++k) {
      moved.strides[k] = ops::broadcast_stride(*binding.array(k), result.rank(), in_result);
    }
  }
}

/// `axes` is null for all of them.
void reduce(const Expression& expression, Queue& queue, const Arguments& arguments,
            const Extents* axes) {
  const Binding binding{expression, queue, arguments};
  const ir::Program& program = binding.typed().program;
  const Extents shape = binding.broadcast_shape(program.term_inputs);
  const AxisSet folded = folded_axes(binding, shape, axes);
  const Extents result =
      result_shape(shape, folded, binding.array(program.inputs)->rank() == shape.rank());
  binding.require_output_shape(result);
  for (int k = program.term_inputs; k < program.inputs; ++k)
    require_broadcasts_to(binding, k, result);

  Reduction reduction;
  binding.lay_out(reduction.kept, shape, program.term_inputs, folded);
  const int key = ops::largest_term_input(program, reduction.kept);
  split_axes(binding, result, folded, reduction);
  binding.require_apart(reduction.kept, program.term_inputs);
  const Index terms = reduction.folded.size();
  if (const auto position = binding.typed().needs_terms; position && terms == 0) {
    expression.source().reject(
        *position, "this fold has no result for no elements, and the arrays have shape {}",
        to_string(shape));
  }
  binding.bind(reduction.bound, terms);
  if (reduction.kept.size() == 0) return;
  ops::simplify(reduction.kept, reduction.bound, key);
  ops::simplify(reduction.folded, reduction.bound, key);
  queue.impl().run(reduction);
}

/// `shape` is that of the results that the arguments lack.
std::vector<Result> results_of(const Expression& expression, const Arguments& arguments,
                               const Binding& binding, const Extents& shape) {
  std::vector<Result> results;
  std::size_t open = arguments.size();
  for (const lang::Name* name : expression.results()) {
    const auto given = std::ranges::find(arguments, name->text, &Argument::name);
    if (given == arguments.end()) {
      if (!name->is_input)
        results.push_back({name->text, binding.typed().open_types[open++], shape});
    } else if (const View* array = std::get_if<View>(&given->value())) {
      results.push_back({name->text, array->type(), array->shape()});
    }
  }
  return results;
}

std::vector<Result> results_by_element(const Expression& expression, const Arguments& arguments) {
  const Binding binding{expression, arguments};
  return results_of(expression, arguments, binding,
                    binding.broadcast_shape(binding.operand_count()));
}

}  // namespace

Map::Map(std::string_view text)
    : expression_{std::make_shared<Expression>(lang::Form::map, text)} {}

void Map::operator()(Queue& queue, const Arguments& arguments) const {
  const Binding binding{*expression_, queue, arguments};
  Mapping mapping;
  lay_out_elements(binding, binding.broadcast_shape(binding.operand_count()), 0, mapping.space);
  binding.bind(mapping.bound);
  if (mapping.space.size() == 0) return;
  ops::simplify(mapping.space, mapping.bound, binding.typed().program.inputs);
  queue.impl().run(mapping);
}

std::vector<Result> Map::results(const Arguments& arguments) const {
  return results_by_element(*expression_, arguments);
}

bool Map::assigns(std::string_view name) const { return expression_->assigns(name); }

Reduce::Reduce(std::string_view text)
    : expression_{std::make_shared<Expression>(lang::Form::reduce, text)} {}

void Reduce::operator()(Queue& queue, const Arguments& arguments) const {
  reduce(*expression_, queue, arguments, nullptr);
}

void Reduce::operator()(Queue& queue, const Arguments& arguments, const Extents& axes) const {
  reduce(*expression_, queue, arguments, &axes);
}

std::vector<Result> Reduce::results(const Arguments& arguments, const std::optional<Extents>& axes,
                                    bool keep_axes) const {
  const Binding binding{*expression_, arguments};
  const Extents shape = binding.broadcast_shape(binding.typed().program.term_inputs);
  const AxisSet folded = folded_axes(binding, shape, axes ? &*axes : nullptr);
  return results_of(*expression_, arguments, binding, result_shape(shape, folded, keep_axes));
}

bool Reduce::assigns(std::string_view name) const { return expression_->assigns(name); }

Scan::Scan(std::string_view text)
    : expression_{std::make_shared<Expression>(lang::Form::scan, text)} {}

void Scan::operator()(Queue& queue, const Arguments& arguments, int axis, Prefix prefix) const {
  const Binding binding{*expression_, queue, arguments};
  const Extents shape = binding.broadcast_shape(binding.operand_count());
  const int along = binding.axis_of(shape, axis);
  Scanning scanning;
  scanning.exclusive = prefix == exclusive;
  lay_out_elements(binding, shape, 1U << along, scanning.lines);
  binding.bind(scanning.bound);
  if (scanning.lines.size() == 0) return;
  for (int k = 0; k < binding.operand_count(); ++k) {
    const bool is_count = binding.typed().origins[k].kind == lang::Origin::Kind::count;
    if (is_count && !scanning.exclusive) scanning.bound.starts[k].offset = 1;
  }
  scanning.along = scanning.lines.axes[along];
  scanning.lines.axes[along].extent = 1;
  ops::simplify(scanning.lines, scanning.bound, binding.typed().program.inputs);
  queue.impl().run(scanning);
}

std::vector<Result> Scan::results(const Arguments& arguments) const {
  return results_by_element(*expression_, arguments);
}

bool Scan::assigns(std::string_view name) const { return expression_->assigns(name); }

}  // namespace headrace
