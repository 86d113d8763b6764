// Pooling and convolution as functions of tensors.

#include "array/memory_access.hpp"
#include "core/extents.hpp"
#include "core/fail.hpp"
#include "headrace/window.hpp"

namespace headrace {

using namespace array;

namespace {

/// Whether the strides grow in the order c, w, h, n. As in PyTorch, those of axes of extent 1
/// count, and a tensor that could be either is not.
bool is_channels_last(const Tensor& x) {
  if (x.rank() != 4 || x.size() == 0 || x.strides()[1] == 0) return false;
  Index least = x.strides()[1];
  for (const int axis : {1, 3, 2, 0}) {
    if (x.strides()[axis] < least || (axis == 0 && least == x.strides()[1])) return false;
    least = x.strides()[axis] * x.shape()[axis];
  }
  return true;
}

bool has_channels_last(ImageAxes axes, const Tensor& x) {
  return axes == nhwc || is_channels_last(x);
}

View allocate_images(Device device, Type type, const Extents& shape, ImageAxes axes,
                     bool channels_last) {
  const int last = shape.rank() - 1;
  if (last < 2 || channels_last == (axes == nhwc)) return runtime::allocate(device, type, shape);
  const int from = axes == nchw ? 1 : last;
  const int to = axes == nchw ? last : 1;
  const View stored = runtime::allocate(device, type, shape.without(from).with(to, shape[from]));
  return {stored.memory(), type, stored.byte_offset(), shape,
          stored.strides().without(to).with(from, stored.strides()[to])};
}

/// Whether channels are nearer to each other than columns. None if either has no step.
std::optional<bool> has_channels_inside(const View& images, ImageAxes axes) {
  if (images.rank() < 3) return {};
  const int last = images.rank() - 1;
  const auto step = [&](int axis) {
    return images.shape()[axis] > 1 ? std::abs(images.strides()[axis]) : 0;
  };
  const Index channel = step(axes == nchw ? 1 : last);
  const Index column = step(axes == nchw ? last : last - 1);
  return channel == 0 || column == 0 ? std::nullopt : std::optional{channel < column};
}

/// A GPU's tiles run along the channels of all arrays or along the columns of all. So a large one
/// that differs from the model is copied first.
View laid_out_like(const View& model, const View& images, ImageAxes axes) {
  const std::optional<bool> wanted = has_channels_inside(model, axes);
  if (!wanted || has_channels_inside(images, axes).value_or(*wanted) == *wanted ||
      images.size() <= 1 << 16 || images.device().info().backend == Backend::cpu)
    return images;
  View copy = allocate_images(images.device(), images.type(), images.shape(), axes, *wanted);
  runtime::assign(copy, images);
  return copy;
}

bool is_depthwise(const Extents& weights, const ConvolutionOptions& options) {
  return weights.rank() >= 3 && options.groups > 1 && weights[0] == options.groups &&
         weights[options.axes == nchw ? 1 : weights.rank() - 1] == 1;
}

/// One call on the memory of two tensors, which may be the same.
class ImageCall {
 public:
  ImageCall(const Tensor& first, const Tensor& second, ImageAxes axes, const ImageResult& result,
            bool has_tiles = true)
      : first_{memory_to_read(first)},
        second_{&second == &first ? first_ : memory_to_read(second)},
        has_second_{&second != &first},
        result_{&result},
        axes_{axes},
        has_tiles_{has_tiles},
        channels_last_{result.channels_last.value_or(has_channels_last(axes, first) ||
                                                     has_channels_last(axes, second))} {}

  View allocate(Type type, const Extents& shape) const {
    return allocate_images(first_.device(), type, shape, axes_, channels_last_);
  }

  /// Calls work(queue, first, second, output). `other` is one more array that it uses.
  template <class Work>
  Tensor run(const Extents& shape, const Work& work, runtime::Access other = {}) {
    const std::optional<Tensor>& out = result_->out;
    View output = out ? memory_to_write(*out) : allocate(first_.type(), shape);
    if (has_tiles_) {
      // A weight gradient has no such order.
      const View& model = has_channels_inside(output, axes_) ? output : second_;
      first_ = laid_out_like(model, first_, axes_);
      if (has_second_) second_ = laid_out_like(model, second_, axes_);
    }
    const std::array arrays{runtime::reads(first_), runtime::reads(second_),
                            runtime::writes(output), other};
    runtime::run(std::span{arrays}.first(other.array ? 4 : 3),
                 [&](Queue& queue) { work(queue, first_, second_, output); });
    return out ? *out : Tensor{std::move(output)};
  }

 private:
  View first_;
  View second_;
  bool has_second_;
  const ImageResult* result_;
  ImageAxes axes_;
  bool has_tiles_;
  bool channels_last_;
};

/// The immediate calls of gradients take their shape from the output.
void require_out_of_shape(std::string_view operation, const ImageResult& result,
                          const Extents& shape) {
  if (result.out && result.out->shape() != shape) {
    detail::reject(operation, "out has shape {}, but needs {}",
                   detail::to_string(result.out->shape()), detail::to_string(shape));
  }
}

using Pool = void (*)(Queue&, const View&, const View&, const PoolOptions&);
using Convolve = void (*)(Queue&, const View&, const View&, const View&, const ConvolutionOptions&);

Tensor pooled_by(Pool pool, const Tensor& x, const PoolOptions& options,
                 const ImageResult& result) {
  return ImageCall{x, x, options.axes, result}.run(
      pooled_shape(x.shape(), options), [&](Queue& queue, const View& input, const View& /*same*/,
                                            const View& y) { pool(queue, input, y, options); });
}

Tensor convolved_by(Convolve convolve, std::string_view operation, const Tensor& first,
                    const Tensor& second, const std::optional<Tensor>& bias, const Extents& shape,
                    const Extents& weights_shape, ConvolutionOptions options,
                    const ImageResult& result) {
  if (options.bias) detail::reject(operation, "a function of tensors takes no bias in its options");
  require_out_of_shape(operation, result, shape);
  if (bias) options.bias = memory_to_read(*bias);
  return ImageCall{first, second, options.axes, result, is_depthwise(weights_shape, options)}.run(
      shape, [&](Queue& queue, const auto&... arrays) { convolve(queue, arrays..., options); },
      options.bias ? runtime::reads(*options.bias) : runtime::Access{});
}

}  // namespace

Tensor max_pool(const Tensor& x, const PoolOptions& options, const ImageResult& result) {
  return pooled_by(max_pool, x, options, result);
}

Tensor average_pool(const Tensor& x, const PoolOptions& options, const ImageResult& result) {
  return pooled_by(average_pool, x, options, result);
}

std::pair<Tensor, Tensor> max_pool_with_indices(const Tensor& x, const PoolOptions& options,
                                                const ImageResult& result) {
  const Extents shape = pooled_shape(x.shape(), options);
  ImageCall call{x, x, options.axes, result};
  View indices = call.allocate(Type::i64, shape);
  Tensor largest = call.run(
      shape,
      [&](Queue& queue, const View& input, const View& /*same*/, const View& y) {
        max_pool_with_indices(queue, input, y, indices, options);
      },
      runtime::writes(indices));
  return {std::move(largest), Tensor{std::move(indices)}};
}

Tensor max_pool_gradient(const Tensor& gradient, const Tensor& x, const PoolOptions& options,
                         const ImageResult& result) {
  const ImageResult like_x{result.channels_last.value_or(has_channels_last(options.axes, x)),
                           result.out};
  return ImageCall{gradient, x, options.axes, like_x}.run(
      x.shape(),
      [&](Queue& queue, const auto&... arrays) { max_pool_gradient(queue, arrays..., options); });
}

Tensor average_pool_gradient(const Tensor& gradient, const Extents& input_shape,
                             const PoolOptions& options, const ImageResult& result) {
  require_out_of_shape("average_pool_gradient", result, input_shape);
  return ImageCall{gradient, gradient, options.axes, result}.run(
      input_shape, [&](Queue& queue, const View& given, const View& /*same*/, const View& output) {
        average_pool_gradient(queue, given, output, options);
      });
}

Tensor convolve(const Tensor& x, const Tensor& weights, const std::optional<Tensor>& bias,
                const ConvolutionOptions& options, const ImageResult& result) {
  return convolved_by(convolve, "convolve", x, weights, bias,
                      convolved_shape(x.shape(), weights.shape(), options), weights.shape(),
                      options, result);
}

Tensor convolve_transposed(const Tensor& x, const Tensor& weights,
                           const std::optional<Tensor>& bias, const ConvolutionOptions& options,
                           const ImageResult& result) {
  return convolved_by(convolve_transposed, "convolve_transposed", x, weights, bias,
                      transposed_convolved_shape(x.shape(), weights.shape(), options),
                      weights.shape(), options, result);
}

Tensor convolve_input_gradient(const Tensor& gradient, const Tensor& weights,
                               const Extents& input_shape, const ConvolutionOptions& options,
                               const ImageResult& result) {
  return convolved_by(convolve_input_gradient, "convolve_input_gradient", gradient, weights, {},
                      input_shape, weights.shape(), options, result);
}

Tensor convolve_weight_gradient(const Tensor& gradient, const Tensor& x,
                                const Extents& weights_shape, const ConvolutionOptions& options,
                                const ImageResult& result) {
  return convolved_by(convolve_weight_gradient, "convolve_weight_gradient", gradient, x, {},
                      weights_shape, weights_shape, options, result);
}

std::pair<Tensor, Tensor> convolve_gradients(const Tensor& gradient, const Tensor& x,
                                             const Tensor& weights,
                                             const ConvolutionOptions& options) {
  const auto allocate_like = [&](const Tensor& like) {
    return allocate_images(gradient.device(), gradient.type(), like.shape(), options.axes,
                           has_channels_last(options.axes, like));
  };
  std::array inputs{memory_to_read(gradient), memory_to_read(x), memory_to_read(weights)};
  View x_gradient = allocate_like(x);
  if (is_depthwise(weights.shape(), options)) {
    for (View& images : std::span{inputs}.first<2>())
      images = laid_out_like(x_gradient, images, options.axes);
  }
  View weights_gradient = allocate_like(weights);
  runtime::run({runtime::reads(inputs[0]), runtime::reads(inputs[1]), runtime::reads(inputs[2]),
                runtime::writes(x_gradient), runtime::writes(weights_gradient)},
               [&](Queue& queue) {
                 convolve_gradients(queue, inputs[0], inputs[1], inputs[2], x_gradient,
                                    weights_gradient, options);
               });
  return {Tensor{std::move(x_gradient)}, Tensor{std::move(weights_gradient)}};
}

}  // namespace headrace
