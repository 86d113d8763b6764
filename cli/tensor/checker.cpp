#include "tensor/checker.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "reference/expression.hpp"
#include "reference/window.hpp"

namespace headrace::cli {
namespace {

using reference::Number;
using reference::Real;
using reference::Wide;

/// The reference adds up about this many terms for one output array, or a few whole lines.
constexpr Index term_budget = 1 << 22;

/// An array as it was before the call.
reference::Operand operand_of(const Tensor& tensor, std::size_t place, Index offset) {
  const std::vector<std::byte> bytes = make_pattern(tensor.type, place);
  std::vector<Wide> pattern(std::min(pattern_bytes / size_of(tensor.type), offset + tensor.size()));
  for (Index k = 0; k < std::ssize(pattern); ++k) {
    pattern[k] = reference::element_at(tensor.type, bytes.data(), k);
  }
  const auto element = [pattern = std::move(pattern), offset](Index position) {
    return pattern[(offset + position) % pattern.size()];
  };
  return {tensor.name, tensor.type, element, tensor.shape, tensor.strides()};
}

reference::Operand operand_of(const NamedNumber& number) {
  reference::Operand operand{.name = number.name, .is_weak = true};
  std::visit(
      [&]<class T>(const T& value) {
        if constexpr (Element<T>) {
          operand.type = type_of<T>;
          operand.element = [wide = Wide(value)](Index) { return wide; };
        }
      },
      number.value);
  return operand;
}

/// Up to `count` indices, evenly spaced from the first to the last.
std::vector<Shape> spread_over(const Shape& shape, Index count) {
  const Index size = reference::count_of(shape);
  std::vector<Shape> indices(std::min(size, std::max<Index>(count, 2)));
  const Real step = static_cast<Real>(size - 1) / std::max<Index>(std::ssize(indices) - 1, 1);
  for (Index k = 0; k < std::ssize(indices); ++k) {
    indices[k] = reference::index_of(std::llround(k * step), shape);
  }
  return indices;
}

std::vector<Shape> choose_indices(const Task& task, Shape shape, Index terms, Index samples) {
  const Index lines = std::max<Index>(term_budget / std::max<Index>(terms, 1), 4);
  if (task.function != Family::scan) return spread_over(shape, std::min(samples, lines));
  Index axis = task.axes.value_or(Shape{-1})[0];
  if (axis < 0) axis += std::ssize(shape);
  shape[axis] = 1;
  const std::vector<Shape> starts = spread_over(shape, std::min(samples / 32, lines));
  std::vector<Shape> indices;
  for (const Shape& start : starts) {
    for (const Shape& place : spread_over({terms}, samples / std::ssize(starts))) {
      indices.emplace_back(start)[axis] = place[0];
    }
  }
  return indices;
}

reference::Window window_of(const Task& task) {
  using enum reference::Window::Kind;
  const Shape& x = task.tensors[0].shape;
  const HeightWidth image{x[2], x[3]};
  if (task.function == Family::conv) {
    const Shape& weights = task.tensors[1].shape;
    const ConvolutionOptions& options = task.convolution;
    return {.kind = convolution,
            .image = image,
            .size = {weights[2], weights[3]},
            .stride = options.stride,
            .padding = options.padding,
            .dilation = options.dilation,
            .group_inputs = weights[1],
            .group_outputs = weights[0] / options.groups};
  }
  const auto kind = task.flags.pool.ends_with("max") ? max : average;
  if (task.flags.pool.starts_with("global")) return {kind, image, image};
  const PoolOptions& pool = task.pool;
  return {kind, image, pool.window, pool.stride.value_or(pool.window), pool.padding};
}

/// `operands` are x, then a convolution's weights and bias, and last y.
Number window_output(const reference::Window& window,
                     const std::vector<reference::Operand>& operands, const Shape& index) {
  const auto images = [&](std::size_t k) {
    return [&, k](const reference::ImageIndex& at) {
      return operands[k][{at.begin(), at.end()}].real();
    };
  };
  const Real bias = operands.size() == 4 ? operands[2][{index[1]}].real() : 0;
  const auto [value, scale] =
      window_at(window, images(0), images(1), bias, {index[0], index[1], index[2], index[3]});
  return reference::converted({value, 8 * FLT_EPSILON * scale}, Type::f64, operands.back().type);
}

double tolerance_of(const Task& task, Type output, Index terms) {
  const bool all_double = std::ranges::none_of(task.tensors, [](const Tensor& tensor) {
    return size_of(real_type(tensor.type)) < (is_floating(tensor.type) ? 8 : 4);
  });
  // Such a type is rounded once more, after the arithmetic.
  const Real last_place = compute_type(output) != output ? reference::spacing_at(1, output) : 0;
  return static_cast<double>(last_place) +
         (all_double ? DBL_EPSILON : FLT_EPSILON) * (64 + std::sqrt(terms) / 4);
}

/// The distance as a share of the element's size. Where the text magnifies rounding, the size grows
/// until the tolerance covers the reference's slack.
double error_of(Type type, Wide found, const Number& expected, double tolerance) {
  const auto apart = [](Real a, Real b) {
    return a == b || (std::isnan(a) && std::isnan(b)) ? 0 : a - b;
  };
  const Wide want = expected.value;
  const Real distance =
      std::hypot(apart(found.real(), want.real()), apart(found.imag(), want.imag()));
  if (distance == 0 || std::isinf(expected.slack)) return 0;
  if (!is_floating(type)) return distance <= expected.slack ? 0 : INFINITY;
  const Real error = distance / std::max(std::abs(want), 1.01L * expected.slack / tolerance);
  return std::isnan(error) ? INFINITY : static_cast<double>(error);
}

Wide download_element(Queue& queue, View view, const Shape& index) {
  for (int axis = 0; axis < view.rank(); ++axis) view = view.slice(index[axis], 1, 1, axis);
  std::vector<std::byte> bytes(size_of(view.type()));
  queue.download({view.memory(), view.type(), view.byte_offset(), {1}, {1}}, bytes);
  return reference::element_at(view.type(), bytes.data(), 0);
}

}  // namespace

Deviation check_outputs(Queue& queue, const Task& task, const std::vector<View>& views,
                        Index samples) {
  std::vector<reference::Operand> operands;
  operands.reserve(task.tensors.size() + task.numbers.size());
  for (const Tensor& tensor : task.tensors) {
    operands.push_back(operand_of(tensor, operands.size(), task.offset));
  }
  for (const NamedNumber& number : task.numbers) operands.push_back(operand_of(number));

  Deviation worst;
  const auto check = [&](std::size_t output, Index terms, const auto& evaluate) {
    const Type type = views[output].type();
    const double tolerance = tolerance_of(task, type, terms);
    if (worst.error == 0) worst.tolerance = tolerance;
    const std::vector<Shape> indices = choose_indices(task, operands[output].shape, terms, samples);
    const std::vector<Number> expected = evaluate(indices);
    for (std::size_t k = 0; k < indices.size(); ++k) {
      const Wide found = download_element(queue, views[output], indices[k]);
      const double error = error_of(type, found, expected[k], tolerance);
      if (error / tolerance > worst.error / worst.tolerance) worst = {error, tolerance};
    }
  };
  if (task.function == Family::pool || task.function == Family::conv) {
    const reference::Window window = window_of(task);
    const Index terms = window.group_inputs * window.size.height * window.size.width;
    check(views.size() - 1, terms, [&](const std::vector<Shape>& indices) {
      std::vector<Number> numbers(indices.size());
      std::ranges::transform(indices, numbers.begin(), [&](const Shape& index) {
        return window_output(window, operands, index);
      });
      return numbers;
    });
    return worst;
  }
  const reference::Expression expression{
      task.flags.expr,
      operands,
      {task.function == Family::reduce, task.axes, task.flags.exclusive ? exclusive : inclusive}};
  for (std::size_t k = 0; k < views.size(); ++k) {
    if (!task.tensors[k].is_written) continue;
    check(k, expression.terms(), [&](const std::vector<Shape>& indices) {
      return expression.evaluate(operands[k], indices);
    });
  }
  return worst;
}

}  // namespace headrace::cli
