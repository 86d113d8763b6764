#include "headrace/window.hpp"

#include <cstdint>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "core/extents.hpp"
#include "core/fail.hpp"
#include "core/position.hpp"
#include "headrace/constructors.hpp"
#include "headrace/expression.hpp"
#include "ops/operands.hpp"
#include "ops/window/geometry.hpp"
#include "problems/backend.hpp"

namespace headrace {

using namespace detail;

namespace {

/// The stride of an axis that has one element is arbitrary, and becomes 0.
Extents used_strides(const View& view) {
  Extents strides = view.strides();
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.shape()[axis] < 2) strides[axis] = 0;
  }
  return strides;
}

/// Checks the arrays of one call against its output.
class ImageOperands {
 public:
  ImageOperands(std::string_view operation, Queue& queue, ImageAxes axes, std::string_view name,
                const View& output)
      : operation_{operation}, queue_{&queue}, axes_{axes}, name_{name}, output_{&output} {
    const Type type = output.type();
    if (type != Type::f32 && type != Type::f64 && type != Type::f16 && type != Type::bf16) {
      reject(operation, "{} has type {}, but must be f32, f64, f16 or bf16", name, name_of(type));
    }
    ops::require_supported(operation, queue.device(), type);
    require_output(name, output);
  }

  Images output() const { return images_of(*output_); }

  Images input(std::string_view name, const View& view) const {
    if (view.type() != output_->type()) {
      reject(operation_, "{} has type {}, but {} has type {}", name, name_of(view.type()), name_,
             name_of(output_->type()));
    }
    require_reachable(name, view);
    require_apart(name_, *output_, name, view);
    return images_of(view);
  }

  Images input(std::string_view name, const View& view, const Extents& shape) const {
    require_shape(name, view, shape);
    return input(name, view);
  }

  Images bias(const std::optional<View>& view, Index channels) const {
    return view ? input("bias", *view, {channels}) : Images{};
  }

  /// A second output, of a max of x.
  Images indices(const View& view, const View& x) const {
    require_shape("indices", view, output_->shape());
    if (view.type() != Type::i64) {
      reject(operation_, "indices has type {}, but must be i64", name_of(view.type()));
    }
    require_output("indices", view);
    require_apart("indices", view, "x", x);
    require_apart("indices", view, name_, *output_);
    return images_of(view);
  }

  void require_output_shape(const Extents& shape) const { require_shape(name_, *output_, shape); }

  void run(Windowing& problem, WindowPass pass) const {
    problem.type = output_->type();
    problem.pass = pass;
    if (output_->size() == 0) return;
    // A gradient with no terms.
    if (problem.images == 0 || problem.channels() == 0) return full(*queue_, *output_, 0);
    queue_->impl().run(problem);
  }

 private:
  bool has_pointers() const { return detail::has_pointers(queue_->device().impl().info()); }

  /// A view of rank 1 has only channels.
  Images images_of(const View& view) const {
    const Extents used = used_strides(view);
    const auto [n, c, h, w] =
        view.rank() == 1 ? ops::ImageExtents{0, used[0], 0, 0} : ops::by_meaning(used, axes_, 0);
    return {view.memory().handle, view.byte_offset(), n, c, h, w, view.memory().cache_policy};
  }

  void require_shape(std::string_view name, const View& view, const Extents& wanted) const {
    if (view.shape() != wanted) {
      reject(operation_, "{} has shape {}, but needs {}", name, to_string(view.shape()),
             to_string(wanted));
    }
  }

  void require_reachable(std::string_view name, const View& view) const {
    ops::require_on_device(operation_, name, view, queue_->device());
    if (view.memory().indirect) reject(operation_, "{} is a table of pointers", name);
  }

  /// Each axis must step over all of those with smaller strides.
  void require_output(std::string_view name, const View& view) const {
    require_reachable(name, view);
    ops::require_writable(operation_, name, view);
    if (view.size() == 0) return;
    const Extents strides = used_strides(view);
    for (int axis = 0; axis < view.rank(); ++axis) {
      const Index step = std::abs(strides[axis]);
      Index reach = 0;
      for (int other = 0; other < view.rank(); ++other) {
        const Index other_step = std::abs(strides[other]);
        if (other != axis && other_step <= step) reach += other_step * (view.shape()[other] - 1);
      }
      if (view.shape()[axis] > 1 && step <= reach) {
        reject(operation_, "{} has shape {} and strides {}, so its elements may coincide", name,
               to_string(view.shape()), to_string(view.strides()));
      }
    }
  }

  void require_apart(std::string_view name, const View& written, std::string_view other_name,
                     const View& other) const {
    const bool comparable = has_pointers() || other.memory().handle == written.memory().handle;
    if (!comparable || other.size() == 0 || written.size() == 0) return;
    const auto [first, end] = bounds(written);
    const auto [other_first, other_end] = bounds(other);
    if (other_first < end && first < other_end)
      reject(operation_, "{} overlaps {}", name, other_name);
  }

  std::pair<Index, Index> bounds(const View& view) const {
    const Index base = has_pointers() ? reinterpret_cast<std::intptr_t>(view.memory().handle) : 0;
    Index first = base + view.byte_offset();
    Index end = first + size_of(view.type());
    for (int axis = 0; axis < view.rank(); ++axis) {
      const Index reach = (view.shape()[axis] - 1) * view.strides()[axis] * size_of(view.type());
      (reach < 0 ? first : end) += reach;
    }
    return {first, end};
  }

  std::string_view operation_;
  Queue* queue_;
  ImageAxes axes_;
  std::string_view name_;
  const View* output_;
};

Windowing pooling_by(WindowFold fold, std::string_view operation, const View& x,
                     const PoolOptions& options) {
  if (fold == WindowFold::average && (options.dilation.height != 1 || options.dilation.width != 1))
    reject(operation, "an average takes no dilation");
  Windowing problem = ops::pooling(operation, x.shape(), options);
  problem.fold = fold;
  return problem;
}

void pool(std::string_view operation, WindowFold fold, Queue& queue, const View& x, const View& y,
          const View* indices, const PoolOptions& options) {
  Windowing problem = pooling_by(fold, operation, x, options);
  const ImageOperands operands{operation, queue, options.axes, "y", y};
  operands.require_output_shape(ops::y_shape_of(problem, options.axes, x.rank()));
  problem.x = operands.input("x", x);
  problem.y = operands.output();
  if (indices) problem.indices = operands.indices(*indices, x);
  operands.run(problem, WindowPass::forward);
}

/// An average has no x.
void unpool(std::string_view operation, Queue& queue, const View& gradient, const View* x,
            const View& x_gradient, const PoolOptions& options) {
  const View& shaped = x ? *x : x_gradient;
  Windowing problem =
      pooling_by(x ? WindowFold::max : WindowFold::average, operation, shaped, options);
  const ImageOperands operands{operation, queue, options.axes, "x_gradient", x_gradient};
  operands.require_output_shape(shaped.shape());
  problem.x = operands.output();
  problem.y =
      operands.input("gradient", gradient, ops::y_shape_of(problem, options.axes, shaped.rank()));
  if (x) problem.forward_x = operands.input("x", *x);
  operands.run(problem, WindowPass::input_gradient);
}

// Global pooling runs as a reduction, since one thread for each window would not fill a device.
void pool_globally(std::string_view operation, const Reduce& reduce, Queue& queue, const View& x,
                   const View& y, ImageAxes axes) {
  if (x.rank() != 4) reject(operation, "x has shape {}, but needs 4 axes", to_string(x.shape()));
  const ops::ImageExtents shape = ops::image_shape(operation, "x", x.shape(), axes);
  const ImageOperands operands{operation, queue, axes, "y", y};
  operands.require_output_shape(y.rank() == 2 ? Extents{shape.n, shape.c}
                                              : ops::in_order({shape.n, shape.c, 1, 1}, axes, 4));
  operands.input("x", x);
  reduce(queue, {{"x", x}, {"y", y}}, axes == nchw ? Extents{2, 3} : Extents{1, 2});
}

Windowing unbiased_convolution(std::string_view operation, const View& x, const View& weights,
                               const ConvolutionOptions& options) {
  if (options.bias) reject(operation, "a gradient takes no bias");
  return ops::convolution(operation, x.shape(), weights.shape(), options);
}

}  // namespace

Extents pooled_shape(const Extents& x, const PoolOptions& options) {
  return ops::y_shape_of(ops::pooling("pooled_shape", x, options), options.axes, x.rank());
}

void max_pool(Queue& queue, const View& x, const View& y, const PoolOptions& options) {
  pool("max_pool", WindowFold::max, queue, x, y, nullptr, options);
}

void average_pool(Queue& queue, const View& x, const View& y, const PoolOptions& options) {
  pool("average_pool", WindowFold::average, queue, x, y, nullptr, options);
}

void max_pool_with_indices(Queue& queue, const View& x, const View& y, const View& indices,
                           const PoolOptions& options) {
  pool("max_pool_with_indices", WindowFold::max, queue, x, y, &indices, options);
}

void max_pool_gradient(Queue& queue, const View& gradient, const View& x, const View& x_gradient,
                       const PoolOptions& options) {
  unpool("max_pool_gradient", queue, gradient, &x, x_gradient, options);
}

void average_pool_gradient(Queue& queue, const View& gradient, const View& x_gradient,
                           const PoolOptions& options) {
  unpool("average_pool_gradient", queue, gradient, nullptr, x_gradient, options);
}

void global_max_pool(Queue& queue, const View& x, const View& y, ImageAxes axes) {
  static const Reduce& largest = *new Reduce{"y = max(x);"};
  pool_globally("global_max_pool", largest, queue, x, y, axes);
}

void global_average_pool(Queue& queue, const View& x, const View& y, ImageAxes axes) {
  static const Reduce& mean = *new Reduce{"y = mean(x);"};
  pool_globally("global_average_pool", mean, queue, x, y, axes);
}

Extents convolved_shape(const Extents& x, const Extents& weights,
                        const ConvolutionOptions& options) {
  return ops::y_shape_of(ops::convolution("convolved_shape", x, weights, options), options.axes,
                         x.rank());
}

void convolve(Queue& queue, const View& x, const View& weights, const View& y,
              const ConvolutionOptions& options) {
  Windowing problem = ops::convolution("convolve", x.shape(), weights.shape(), options);
  const ImageOperands operands{"convolve", queue, options.axes, "y", y};
  operands.require_output_shape(ops::y_shape_of(problem, options.axes, x.rank()));
  problem.x = operands.input("x", x);
  problem.y = operands.output();
  problem.weights = operands.input("weights", weights);
  problem.bias = operands.bias(options.bias, problem.channels());
  operands.run(problem, WindowPass::forward);
}

void convolve_input_gradient(Queue& queue, const View& gradient, const View& weights,
                             const View& x_gradient, const ConvolutionOptions& options) {
  constexpr std::string_view operation = "convolve_input_gradient";
  Windowing problem = unbiased_convolution(operation, x_gradient, weights, options);
  const ImageOperands operands{operation, queue, options.axes, "x_gradient", x_gradient};
  problem.x = operands.output();
  problem.y =
      operands.input("gradient", gradient, ops::y_shape_of(problem, options.axes, weights.rank()));
  problem.weights = operands.input("weights", weights);
  operands.run(problem, WindowPass::input_gradient);
}

void convolve_weight_gradient(Queue& queue, const View& gradient, const View& x,
                              const View& weights_gradient, const ConvolutionOptions& options) {
  constexpr std::string_view operation = "convolve_weight_gradient";
  Windowing problem = unbiased_convolution(operation, x, weights_gradient, options);
  const ImageOperands operands{operation, queue, options.axes, "weights_gradient",
                               weights_gradient};
  problem.x = operands.input("x", x);
  problem.y =
      operands.input("gradient", gradient, ops::y_shape_of(problem, options.axes, x.rank()));
  problem.weights = operands.output();
  operands.run(problem, WindowPass::weight_gradient);
}

void convolve_gradients(Queue& queue, const View& gradient, const View& x, const View& weights,
                        const View& x_gradient, const View& weights_gradient,
                        const ConvolutionOptions& options) {
  constexpr std::string_view operation = "convolve_gradients";
  Windowing problem = unbiased_convolution(operation, x, weights, options);
  const ImageOperands first{operation, queue, options.axes, "x_gradient", x_gradient};
  const ImageOperands second{operation, queue, options.axes, "weights_gradient", weights_gradient};
  first.require_output_shape(x.shape());
  second.require_output_shape(weights.shape());
  second.input("x_gradient", x_gradient);
  for (const ImageOperands* operands : {&first, &second}) {
    problem.y =
        operands->input("gradient", gradient, ops::y_shape_of(problem, options.axes, x.rank()));
    problem.forward_x = operands->input("x", x);
    problem.weights = operands->input("weights", weights);
  }
  problem.x = first.output();
  problem.weights_gradient = second.output();
  (x.size() > 0 ? first : second).run(problem, WindowPass::input_gradient);
}

Extents transposed_convolved_shape(const Extents& x, const Extents& weights,
                                   const ConvolutionOptions& options) {
  return ops::x_shape_of(
      ops::transposed_convolution("transposed_convolved_shape", x, weights, options), options.axes,
      x.rank());
}

void convolve_transposed(Queue& queue, const View& x, const View& weights, const View& y,
                         const ConvolutionOptions& options) {
  constexpr std::string_view operation = "convolve_transposed";
  Windowing problem = ops::transposed_convolution(operation, x.shape(), weights.shape(), options);
  const ImageOperands operands{operation, queue, options.axes, "y", y};
  operands.require_output_shape(ops::x_shape_of(problem, options.axes, x.rank()));
  problem.x = operands.output();
  problem.y = operands.input("x", x);
  problem.weights = operands.input("weights", weights);
  problem.bias = operands.bias(options.bias, problem.groups * problem.group_inputs);
  operands.run(problem, WindowPass::input_gradient);
}

}  // namespace headrace
