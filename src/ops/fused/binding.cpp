#include "ops/fused/binding.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/extents.hpp"
#include "core/fail.hpp"
#include "ir/arithmetic.hpp"
#include "ops/operands.hpp"
#include "ops/sharing.hpp"
#include "problems/backend.hpp"

namespace headrace::ops {

using namespace detail;

namespace {

struct NumberWriter {
  void operator()(const View& /*array*/) const {}
  void operator()(const TypedNumber& typed) const { std::visit(*this, typed.number); }
  void operator()(auto number) const { parts[0] = ir::to_bits(number); }

  void operator()(std::complex<double> number) const {
    parts[0] = ir::to_bits(number.real());
    parts[1] = ir::to_bits(number.imag());
  }

  ir::Bits* parts;
};

}  // namespace

Binding::Binding(const Expression& expression, const Queue& queue, const Arguments& arguments)
    : source_{expression.source()},
      arguments_{arguments},
      typed_{expression.typed(arguments, false)} {
  const std::string_view operation = source_.operation();
  const Device device = queue.device();
  for (int k = 0; k < operand_count(); ++k) {
    if (typed_.program.operands[k].is_index) continue;
    const View& view = std::get<View>(arguments[typed_.origins[k].number].value());
    arrays_[k] = &view;
    require_strided_array(operation, name(k), view, device, k >= typed_.program.inputs);
  }
  if (typed_.needs_fp64 && !device.supports(Type::f64)) {
    fail(Error::Kind::unsupported,
         "{}: {} ({}) does not support type f64, which the call needs; f32() keeps an integer from "
         "becoming one",
         operation, device.info().id, device.info().name);
  }
}

Binding::Binding(const Expression& expression, const Arguments& arguments)
    : source_{expression.source()},
      arguments_{arguments},
      typed_{expression.typed(arguments, true)} {
  for (int k = 0; k < operand_count(); ++k) {
    const int argument = typed_.origins[k].number;
    if (!typed_.program.operands[k].is_index && argument < std::ssize(arguments))
      arrays_[k] = &std::get<View>(arguments[argument].value());
  }
}

Extents Binding::broadcast_shape(int count) const {
  std::array<Index, max_rank> extents{};
  std::array<int, max_rank> owners{};
  extents.fill(1);
  int rank = 0;
  for (int k = 0; k < count; ++k) {
    if (!arrays_[k]) continue;
    const Extents& shape = arrays_[k]->shape();
    rank = std::max(rank, shape.rank());
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const int place = max_rank - shape.rank() + axis;
      if (shape[axis] == 1 || shape[axis] == extents[place]) continue;
      if (extents[place] != 1) {
        reject(source_.operation(), "{} has shape {}, which does not broadcast with {} of shape {}",
               name(k), to_string(shape), name(owners[place]),
               to_string(arrays_[owners[place]]->shape()));
      }
      extents[place] = shape[axis];
      owners[place] = k;
    }
  }
  const Extents shape{std::span<const Index>{extents}.last(rank)};
  contiguous_bytes(source_.operation(), Type::u8, shape);
  return shape;
}

int Binding::axis_of(const Extents& shape, Index axis) const {
  if (axis < -shape.rank() || axis >= shape.rank()) {
    reject(source_.operation(), "axis = {}, but the arrays have shape {}", axis, to_string(shape));
  }
  return static_cast<int>(axis < 0 ? axis + shape.rank() : axis);
}

void Binding::set_index_strides(Space& space, int operand, AxisSet folded) const {
  const lang::Origin& origin = typed_.origins[operand];
  AxisSet counted = origin.kind == lang::Origin::Kind::flat_index ? ~0U : folded;
  if (origin.kind == lang::Origin::Kind::axis_index) {
    if (origin.number < -space.rank || origin.number >= space.rank) {
      source_.reject(origin.position, "there is no axis {}: the arrays have {}", origin.number,
                     space.rank);
    }
    counted = 1U << (origin.number < 0 ? origin.number + space.rank : origin.number);
  }
  Index stride = 1;
  for (int axis = space.rank - 1; axis >= 0; --axis) {
    if ((counted >> axis & 1) == 0) continue;
    space.axes[axis].strides[operand] = stride;
    stride *= std::max<Index>(space.axes[axis].extent, 1);
  }
}

void Binding::lay_out(Space& space, const Extents& shape, int count, AxisSet folded) const {
  space.rank = shape.rank();
  for (int axis = 0; axis < space.rank; ++axis) {
    space.axes[axis] = {shape[axis], {}};
    for (int k = 0; k < count; ++k) {
      if (arrays_[k]) space.axes[axis].strides[k] = broadcast_stride(*arrays_[k], space.rank, axis);
    }
  }
  for (int k = 0; k < count; ++k) {
    if (!arrays_[k]) set_index_strides(space, k, folded);
  }
}

void Binding::require_output_shape(const Extents& shape) const {
  for (int k = typed_.program.inputs; k < operand_count(); ++k) {
    if (arrays_[k]->shape() != shape) {
      reject(source_.operation(), "{} has shape {}, but the result has shape {}", name(k),
             to_string(arrays_[k]->shape()), to_string(shape));
    }
  }
}

bool Binding::are_same_elements(const Space& space, int a, int b) const {
  const View& first = *arrays_[a];
  const View& second = *arrays_[b];
  return start_together(first, second) && size_of(first.type()) == size_of(second.type()) &&
         std::all_of(space.axes.begin(), space.axes.begin() + space.rank,
                     [&](const Axis& axis) { return axis.strides[a] == axis.strides[b]; });
}

void Binding::require_apart(const Space& space, int first_in_place) const {
  const int inputs = typed_.program.inputs;
  for (int output = inputs; output < operand_count(); ++output) {
    for (int k = 0; k < output; ++k) {
      const bool may_be_same = k >= first_in_place && k < inputs;
      if (!arrays_[k] || (may_be_same && are_same_elements(space, output, k))) continue;
      if (may_share(*arrays_[output], *arrays_[k])) {
        reject(source_.operation(), "{} is written, but shares elements with {}", name(output),
               name(k));
      }
    }
  }
}

void Binding::bind(Bound& bound, Index terms) const {
  bound.program = &typed_.program;
  for (int k = 0; k < operand_count(); ++k) {
    bound.starts[k] = arrays_[k]
                          ? Bound::Start{arrays_[k]->memory().handle, arrays_[k]->byte_offset()}
                          : Bound::Start{};
    bound.policies[k] = arrays_[k] ? arrays_[k]->memory().cache_policy : CachePolicy::standard;
  }
  lang::CallNumbers numbers;
  numbers[lang::count_of_terms] = ir::to_bits(terms);
  for (std::size_t k = 0; k < arguments_.size(); ++k)
    std::visit(NumberWriter{&numbers[2 * k]}, arguments_[k].value());
  compute_scalars(source_, typed_, numbers, bound.scalars);
}

}  // namespace headrace::ops
