#include "headrace/window.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "core/extents.hpp"
#include "core/fail.hpp"
#include "core/index_math.hpp"
#include "core/position.hpp"
#include "headrace/expression.hpp"
#include "ops/operands.hpp"
#include "problems/backend.hpp"
#include "problems/window.hpp"

namespace headrace {

using namespace detail;

namespace {

/// Four extents or strides, by their meaning.
struct ImageExtents {
  Index n, c, h, w;
};

ImageExtents by_meaning(const Extents& e, ImageAxes axes) {
  return axes == nchw ? ImageExtents{e[0], e[1], e[2], e[3]} : ImageExtents{e[0], e[3], e[1], e[2]};
}

Extents in_order(const ImageExtents& e, ImageAxes axes) {
  return axes == nchw ? Extents{e.n, e.c, e.h, e.w} : Extents{e.n, e.h, e.w, e.c};
}

ImageExtents image_shape(std::string_view operation, std::string_view name, const Extents& shape,
                         ImageAxes axes) {
  if (shape.rank() != 4 || std::min({shape[0], shape[1], shape[2], shape[3]}) < 0) {
    reject(operation, "{} has shape {}, but needs 4 axes, none of them negative", name,
           to_string(shape));
  }
  const ImageExtents meant = by_meaning(shape, axes);
  if (meant.h == 0 || meant.w == 0) {
    reject(operation, "{} has shape {}, with no rows or no columns", name, to_string(shape));
  }
  return meant;
}

void require_at_least(std::string_view operation, std::string_view name, HeightWidth given,
                      Index least) {
  if (given.height < least || given.width < least) {
    reject(operation, "{} = {} x {}, but must be at least {}", name, given.height, given.width,
           least);
  }
}

/// Counts the outputs of a sweep that has the rest.
Sweep completed(std::string_view operation, std::string_view lines, Sweep sweep, bool ceil_mode) {
  const Checked span = Checked{sweep.taps - 1} * sweep.dilation + 1;
  const Checked padded = Checked{sweep.padding} * 2 + sweep.inputs;
  if ((span + padded + sweep.stride).overflowed) {
    reject(operation, "stride = {}, padding = {} and dilation = {} overflow along the {}",
           sweep.stride, sweep.padding, sweep.dilation, lines);
  }
  const Index room = padded.value - span.value + (ceil_mode ? sweep.stride - 1 : 0);
  if (room < 0) {
    reject(operation, "the window spans {} {}, but x has {} with its padding", span.value, lines,
           padded.value);
  }
  sweep.outputs = room / sweep.stride + 1;
  if (ceil_mode && (sweep.outputs - 1) * sweep.stride >= sweep.inputs + sweep.padding) {
    --sweep.outputs;
  }
  // A stride or dilation that is never applied may be of any size. It is clamped, so that back ends
  // need not allow for that.
  if (sweep.outputs == 1) sweep.stride = std::min(sweep.stride, sweep.taps);
  if (sweep.taps == 1) sweep.dilation = 1;
  return sweep;
}

/// A problem with its geometry, and no operands.
Windowing pooling(std::string_view operation, const Extents& x_shape, const PoolOptions& options) {
  const ImageExtents x = image_shape(operation, "x", x_shape, options.axes);
  const HeightWidth window = options.window;
  const HeightWidth stride = options.stride.value_or(window);
  const HeightWidth padding = options.padding;
  require_at_least(operation, "window", window, 1);
  require_at_least(operation, "stride", stride, 1);
  require_at_least(operation, "padding", padding, 0);
  if (padding.height > window.height / 2 || padding.width > window.width / 2) {
    reject(operation, "padding = {} x {} is more than half of window = {} x {}", padding.height,
           padding.width, window.height, window.width);
  }
  if ((Checked{window.height} * window.width).overflowed) {
    reject(operation, "window = {} x {} overflows", window.height, window.width);
  }
  return {
      .counts_padding = options.count_padding,
      .images = x.n,
      .groups = x.c,
      .down = completed(operation, "rows", {x.h, 0, window.height, stride.height, padding.height},
                        options.ceil_mode),
      .across = completed(operation, "columns", {x.w, 0, window.width, stride.width, padding.width},
                          options.ceil_mode)};
}

Windowing convolution(std::string_view operation, const Extents& x_shape,
                      const Extents& weights_shape, const ConvolutionOptions& options) {
  const ImageExtents x = image_shape(operation, "x", x_shape, options.axes);
  const ImageExtents weights = image_shape(operation, "weights", weights_shape, options.axes);
  const auto& [stride, padding, dilation, groups, bias, axes] = options;
  require_at_least(operation, "stride", stride, 1);
  require_at_least(operation, "padding", padding, 0);
  require_at_least(operation, "dilation", dilation, 1);
  if (groups < 1 || x.c % groups != 0 || weights.n % groups != 0) {
    reject(operation, "groups = {}, but must divide x's {} channels and the weights' {} filters",
           groups, x.c, weights.n);
  }
  if (weights.c != x.c / groups || weights.c == 0) {
    reject(operation, "weights has shape {}, but needs the {} channels of a group, and at least 1",
           to_string(weights_shape), x.c / groups);
  }
  return {
      .fold = WindowFold::weighted_sum,
      .images = x.n,
      .groups = groups,
      .group_inputs = weights.c,
      .group_outputs = weights.n / groups,
      .down = completed(operation, "rows",
                        {x.h, 0, weights.h, stride.height, padding.height, dilation.height}, false),
      .across = completed(operation, "columns",
                          {x.w, 0, weights.w, stride.width, padding.width, dilation.width}, false)};
}

Extents output_shape(const Windowing& p, ImageAxes axes) {
  return in_order({p.images, p.channels(), p.down.outputs, p.across.outputs}, axes);
}

/// The stride of an axis that has one element is arbitrary, and becomes 0.
Extents used_strides(const View& view) {
  Extents strides = view.strides();
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.shape()[axis] < 2) strides[axis] = 0;
  }
  return strides;
}

/// A view of rank 1 has only channels.
Images images_of(const View& view, ImageAxes axes) {
  const Extents used = used_strides(view);
  const ImageExtents strides =
      view.rank() == 4 ? by_meaning(used, axes) : ImageExtents{0, used[0], 0, 0};
  return {view.memory().handle,      view.byte_offset(), strides.n, strides.c, strides.h, strides.w,
          view.memory().cache_policy};
}

/// Checks the arrays of one call against its output.
class ImageOperands {
 public:
  ImageOperands(std::string_view operation, const Queue& queue, const View& y)
      : operation_{operation}, device_{queue.device()}, y_{&y} {
    if (y.type() != Type::f32 && y.type() != Type::f16 && y.type() != Type::bf16) {
      reject(operation, "y has type {}, but must be f32, f16 or bf16", name_of(y.type()));
    }
    require_reachable("y", y);
    ops::require_writable(operation, "y", y);
    if (y.size() > 0) require_distinct_elements();
  }

  Images input(std::string_view name, const View& view, ImageAxes axes) const {
    if (view.type() != y_->type()) {
      reject(operation_, "{} has type {}, but y has type {}", name, name_of(view.type()),
             name_of(y_->type()));
    }
    require_reachable(name, view);
    const bool comparable = has_pointers() || view.memory().handle == y_->memory().handle;
    if (comparable && view.size() > 0 && y_->size() > 0) {
      const auto [first, end] = bounds(view);
      const auto [y_first, y_end] = bounds(*y_);
      if (first < y_end && y_first < end) reject(operation_, "y overlaps {}", name);
    }
    return images_of(view, axes);
  }

 private:
  bool has_pointers() const { return detail::has_pointers(device_.impl().info()); }

  void require_reachable(std::string_view name, const View& view) const {
    ops::require_on_device(operation_, name, view, device_);
    if (view.memory().indirect) reject(operation_, "{} is a table of pointers", name);
  }

  /// Each axis must step over all of those with smaller strides.
  void require_distinct_elements() const {
    const Extents strides = used_strides(*y_);
    for (int axis = 0; axis < y_->rank(); ++axis) {
      const Index step = std::abs(strides[axis]);
      Index reach = 0;
      for (int other = 0; other < y_->rank(); ++other) {
        const Index other_step = std::abs(strides[other]);
        if (other != axis && other_step <= step) reach += other_step * (y_->shape()[other] - 1);
      }
      if (y_->shape()[axis] > 1 && step <= reach) {
        reject(operation_, "y has shape {} and strides {}, so its elements may coincide",
               to_string(y_->shape()), to_string(y_->strides()));
      }
    }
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
  Device device_;
  const View* y_;
};

void require_shape(std::string_view operation, std::string_view name, const View& view,
                   const Extents& wanted) {
  if (view.shape() != wanted) {
    reject(operation, "{} has shape {}, but needs {}", name, to_string(view.shape()),
           to_string(wanted));
  }
}

void pool(std::string_view operation, WindowFold fold, Queue& queue, const View& x, const View& y,
          const PoolOptions& options) {
  Windowing problem = pooling(operation, x.shape(), options);
  require_shape(operation, "y", y, output_shape(problem, options.axes));
  problem.type = y.type();
  problem.fold = fold;
  problem.x = ImageOperands{operation, queue, y}.input("x", x, options.axes);
  problem.y = images_of(y, options.axes);
  if (y.size() > 0) queue.impl().run(problem);
}

// Global pooling runs as a reduction, since one thread for each window would not fill a device.
void pool_globally(std::string_view operation, const Reduce& reduce, Queue& queue, const View& x,
                   const View& y, ImageAxes axes) {
  const ImageExtents shape = image_shape(operation, "x", x.shape(), axes);
  require_shape(
      operation, "y", y,
      y.rank() == 2 ? Extents{shape.n, shape.c} : in_order({shape.n, shape.c, 1, 1}, axes));
  ImageOperands{operation, queue, y}.input("x", x, axes);
  reduce(queue, {{"x", x}, {"y", y}}, axes == nchw ? Extents{2, 3} : Extents{1, 2});
}

}  // namespace

Extents pooled_shape(const Extents& x, const PoolOptions& options) {
  return output_shape(pooling("pooled_shape", x, options), options.axes);
}

void max_pool(Queue& queue, const View& x, const View& y, const PoolOptions& options) {
  pool("max_pool", WindowFold::max, queue, x, y, options);
}

void average_pool(Queue& queue, const View& x, const View& y, const PoolOptions& options) {
  pool("average_pool", WindowFold::average, queue, x, y, options);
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
  return output_shape(convolution("convolved_shape", x, weights, options), options.axes);
}

void convolve(Queue& queue, const View& x, const View& weights, const View& y,
              const ConvolutionOptions& options) {
  Windowing problem = convolution("convolve", x.shape(), weights.shape(), options);
  require_shape("convolve", "y", y, output_shape(problem, options.axes));
  const ImageOperands operands{"convolve", queue, y};
  problem.type = y.type();
  problem.x = operands.input("x", x, options.axes);
  problem.y = images_of(y, options.axes);
  problem.weights = operands.input("weights", weights, options.axes);
  if (options.bias) {
    require_shape("convolve", "bias", *options.bias, {problem.channels()});
    problem.bias = operands.input("bias", *options.bias, options.axes);
  }
  if (y.size() > 0) queue.impl().run(problem);
}

}  // namespace headrace
