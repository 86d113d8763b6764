#include "ops/window/geometry.hpp"

#include <algorithm>

#include "core/extents.hpp"
#include "core/fail.hpp"
#include "core/index_math.hpp"

namespace headrace::ops {

using namespace detail;

namespace {

/// Checks the options of a call whose arrays have `rank` axes.
struct OptionReader {
  std::string_view operation;
  int rank;

  /// Images that are single rows get the least value as their height's.
  HeightWidth at_least(Index least, std::string_view name, HeightWidth given) const {
    if (given.height < least || given.width < least) {
      reject(operation, "{} = {} x {}, but must be at least {}", name, given.height, given.width,
             least);
    }
    if (rank == 3 && given.height != given.width) {
      reject(operation, "{} = {} x {}, but arrays of 3 axes take one number", name, given.height,
             given.width);
    }
    return {rank == 3 ? least : given.height, given.width};
  }
};

/// A stride or dilation that is never applied may be of any size. It is clamped, so that back ends
/// need not allow for that.
Sweep clamped(Sweep sweep) {
  if (sweep.outputs == 1) sweep.stride = std::min(sweep.stride, sweep.taps);
  if (sweep.taps == 1) sweep.dilation = 1;
  return sweep;
}

[[noreturn]] void reject_overflow(std::string_view operation, std::string_view lines,
                                  const Sweep& sweep) {
  reject(operation, "stride = {}, padding = {} and dilation = {} overflow along the {}",
         sweep.stride, sweep.padding, sweep.dilation, lines);
}

/// Counts the outputs of a sweep that has the rest.
Sweep with_outputs(std::string_view operation, std::string_view lines, Sweep sweep,
                   bool ceil_mode) {
  const Checked span = Checked{sweep.taps - 1} * sweep.dilation + 1;
  const Checked padded = Checked{sweep.padding} * 2 + sweep.inputs;
  if ((span + padded + sweep.stride).overflowed) reject_overflow(operation, lines, sweep);
  const Index room = padded.value - span.value + (ceil_mode ? sweep.stride - 1 : 0);
  if (room < 0) {
    reject(operation, "the window spans {} {}, but x has {} with its padding", span.value, lines,
           padded.value);
  }
  sweep.outputs = room / sweep.stride + 1;
  if (ceil_mode && (sweep.outputs - 1) * sweep.stride >= sweep.inputs + sweep.padding) {
    --sweep.outputs;
  }
  return clamped(sweep);
}

/// Counts the inputs of a sweep that has the rest.
Sweep with_inputs(std::string_view operation, std::string_view lines, Sweep sweep, Index extra) {
  if (extra >= std::max(sweep.stride, sweep.dilation)) {
    reject(operation, "output_padding = {} along the {}, but must be under the stride or dilation",
           extra, lines);
  }
  const Checked padded = Checked{sweep.outputs - 1} * sweep.stride +
                         Checked{sweep.taps - 1} * sweep.dilation + 1 + extra;
  if ((padded * 2 + Checked{sweep.padding} * 2).overflowed)
    reject_overflow(operation, lines, sweep);
  sweep.inputs = padded.value - 2 * sweep.padding;
  if (sweep.inputs < 1) {
    reject(operation, "padding = {} leaves none of the {} {}", sweep.padding, padded.value, lines);
  }
  return clamped(sweep);
}

/// What a convolution and its transpose share: all but the sizes of the images.
Windowing filtering(std::string_view operation, const Extents& x_shape,
                    const Extents& weights_shape, const ConvolutionOptions& options) {
  const ImageExtents x = image_shape(operation, "x", x_shape, options.axes);
  const ImageExtents weights = image_shape(operation, "weights", weights_shape, options.axes);
  if (weights_shape.rank() != x_shape.rank()) {
    reject(operation, "weights has shape {}, but needs {} axes, as x has", to_string(weights_shape),
           x_shape.rank());
  }
  const OptionReader reader{operation, x_shape.rank()};
  const HeightWidth stride = reader.at_least(1, "stride", options.stride);
  const HeightWidth padding = reader.at_least(0, "padding", options.padding);
  const HeightWidth dilation = reader.at_least(1, "dilation", options.dilation);
  const Index groups = options.groups;
  if (groups < 1 || x.c % groups != 0 || weights.n % groups != 0) {
    reject(operation, "groups = {}, but must divide x's {} channels and the weights' {} filters",
           groups, x.c, weights.n);
  }
  return {.fold = WindowFold::weighted_sum,
          .images = x.n,
          .groups = groups,
          .group_inputs = weights.c,
          .group_outputs = weights.n / groups,
          .down = {0, 0, weights.h, stride.height, padding.height, dilation.height},
          .across = {0, 0, weights.w, stride.width, padding.width, dilation.width}};
}

}  // namespace

ImageExtents by_meaning(const Extents& e, ImageAxes axes, Index absent) {
  if (e.rank() == 3) {
    return axes == nchw ? ImageExtents{e[0], e[1], absent, e[2]}
                        : ImageExtents{e[0], e[2], absent, e[1]};
  }
  return axes == nchw ? ImageExtents{e[0], e[1], e[2], e[3]} : ImageExtents{e[0], e[3], e[1], e[2]};
}

Extents in_order(const ImageExtents& e, ImageAxes axes, int rank) {
  if (rank == 3) return axes == nchw ? Extents{e.n, e.c, e.w} : Extents{e.n, e.w, e.c};
  return axes == nchw ? Extents{e.n, e.c, e.h, e.w} : Extents{e.n, e.h, e.w, e.c};
}

ImageExtents image_shape(std::string_view operation, std::string_view name, const Extents& shape,
                         ImageAxes axes) {
  if ((shape.rank() != 3 && shape.rank() != 4) || std::ranges::min(shape) < 0) {
    reject(operation, "{} has shape {}, but needs 3 or 4 axes, none of them negative", name,
           to_string(shape));
  }
  const ImageExtents meant = by_meaning(shape, axes, 1);
  if (meant.h == 0 || meant.w == 0) {
    reject(operation, "{} has shape {}, with no rows or no columns", name, to_string(shape));
  }
  return meant;
}

Windowing pooling(std::string_view operation, const Extents& x_shape, const PoolOptions& options) {
  const ImageExtents x = image_shape(operation, "x", x_shape, options.axes);
  const OptionReader reader{operation, x_shape.rank()};
  const HeightWidth window = reader.at_least(1, "window", options.window);
  const HeightWidth stride = reader.at_least(1, "stride", options.stride.value_or(options.window));
  const HeightWidth padding = reader.at_least(0, "padding", options.padding);
  const HeightWidth dilation = reader.at_least(1, "dilation", options.dilation);
  if (padding.height > window.height / 2 || padding.width > window.width / 2) {
    reject(operation, "padding = {} x {} is more than half of window = {} x {}", padding.height,
           padding.width, window.height, window.width);
  }
  if ((Checked{window.height} * window.width).overflowed) {
    reject(operation, "window = {} x {} overflows", window.height, window.width);
  }
  const Sweep down{x.h, 0, window.height, stride.height, padding.height, dilation.height};
  const Sweep across{x.w, 0, window.width, stride.width, padding.width, dilation.width};
  return {.counts_padding = options.count_padding,
          .images = x.n,
          .groups = x.c,
          .down = with_outputs(operation, "rows", down, options.ceil_mode),
          .across = with_outputs(operation, "columns", across, options.ceil_mode)};
}

Windowing convolution(std::string_view operation, const Extents& x_shape,
                      const Extents& weights_shape, const ConvolutionOptions& options) {
  Windowing p = filtering(operation, x_shape, weights_shape, options);
  const ImageExtents x = by_meaning(x_shape, options.axes, 1);
  if (p.group_inputs != x.c / p.groups || p.group_inputs == 0) {
    reject(operation, "weights has shape {}, but needs the {} channels of a group, and at least 1",
           to_string(weights_shape), x.c / p.groups);
  }
  if (options.output_padding.height != 0 || options.output_padding.width != 0) {
    reject(operation, "only a transposed convolution takes an output_padding");
  }
  p.down.inputs = x.h;
  p.across.inputs = x.w;
  p.down = with_outputs(operation, "rows", p.down, false);
  p.across = with_outputs(operation, "columns", p.across, false);
  return p;
}

Windowing transposed_convolution(std::string_view operation, const Extents& given,
                                 const Extents& weights_shape, const ConvolutionOptions& options) {
  Windowing p = filtering(operation, given, weights_shape, options);
  const ImageExtents x = by_meaning(given, options.axes, 1);
  if (p.channels() != x.c || x.c == 0) {
    reject(operation, "weights has shape {}, but needs x's {} channels first, and at least 1",
           to_string(weights_shape), x.c);
  }
  const HeightWidth extra =
      OptionReader{operation, given.rank()}.at_least(0, "output_padding", options.output_padding);
  p.pass = WindowPass::input_gradient;
  p.down.outputs = x.h;
  p.across.outputs = x.w;
  p.down = with_inputs(operation, "rows", p.down, extra.height);
  p.across = with_inputs(operation, "columns", p.across, extra.width);
  return p;
}

Extents x_shape_of(const Windowing& p, ImageAxes axes, int rank) {
  return in_order({p.images, p.groups * p.group_inputs, p.down.inputs, p.across.inputs}, axes,
                  rank);
}

Extents y_shape_of(const Windowing& p, ImageAxes axes, int rank) {
  return in_order({p.images, p.channels(), p.down.outputs, p.across.outputs}, axes, rank);
}

}  // namespace headrace::ops
