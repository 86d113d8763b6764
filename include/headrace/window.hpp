#pragma once

// Pooling and convolution over batches of images, and their gradients, with PyTorch's meanings.
// docs/pooling.md has the rules. All the arrays of a call have one type: f32, f64, f16 or bf16.
// They may have any strides. An array of three axes has no h: its images are single rows.

#include <cstdint>
#include <optional>
#include <utility>

#include "headrace/export.hpp"
#include "headrace/queue.hpp"
#include "headrace/tensor.hpp"
#include "headrace/view.hpp"

namespace headrace {

/// What the four axes of a shape stand for: n images, c channels, h rows and w columns. Where the
/// elements lie in memory is a matter of the view's strides alone.
enum class ImageAxes : std::uint8_t { nchw, nhwc };
inline constexpr ImageAxes nchw = ImageAxes::nchw;
inline constexpr ImageAxes nhwc = ImageAxes::nhwc;

/// A number for each direction of an image. One number stands for both.
struct HeightWidth {
  constexpr HeightWidth(Index both) : height{both}, width{both} {}
  constexpr HeightWidth(Index down, Index across) : height{down}, width{across} {}

  Index height;
  Index width;
};

struct PoolOptions {
  HeightWidth window = 2;
  std::optional<HeightWidth> stride = {};  ///< the window's size, if not given
  HeightWidth padding = 0;                 ///< on both sides; at most half of the window
  bool ceil_mode = false;                  ///< keeps a last window that passes the padding's end
  bool count_padding = true;               ///< in the divisor of an average
  ImageAxes axes = nchw;
  HeightWidth dilation = 1;  ///< of a max
};

/// The shape that pooling an input of shape `x` gives.
HEADRACE_API Extents pooled_shape(const Extents& x, const PoolOptions& options);

/// y = the largest element of each window of x, or NaN if the window holds one.
HEADRACE_API void max_pool(Queue& queue, const View& x, const View& y, const PoolOptions& options);

HEADRACE_API void average_pool(Queue& queue, const View& x, const View& y,
                               const PoolOptions& options);

/// Also gives the place of each of those in its image, h * width + w, as i64: of equal elements the
/// first, and of NaNs the last.
HEADRACE_API void max_pool_with_indices(Queue& queue, const View& x, const View& y,
                                        const View& indices, const PoolOptions& options);

/// These give the gradient of x that follows from `gradient`, which is y's.
HEADRACE_API void max_pool_gradient(Queue& queue, const View& gradient, const View& x,
                                    const View& x_gradient, const PoolOptions& options);
HEADRACE_API void average_pool_gradient(Queue& queue, const View& gradient, const View& x_gradient,
                                        const PoolOptions& options);

/// These pool each whole image. y has the shape [n, c], or x's with one row and one column.
HEADRACE_API void global_max_pool(Queue& queue, const View& x, const View& y,
                                  ImageAxes axes = nchw);
HEADRACE_API void global_average_pool(Queue& queue, const View& x, const View& y,
                                      ImageAxes axes = nchw);

struct ConvolutionOptions {
  HeightWidth stride = 1;
  HeightWidth padding = 0;  ///< zeros on both sides
  HeightWidth dilation = 1;
  Index groups = 1;
  std::optional<View> bias = {};  ///< one element for each channel of y
  ImageAxes axes = nchw;
  HeightWidth output_padding =
      0;  ///< of a transposed convolution: more rows and columns at the end
};

/// The shape that convolving an input of shape `x` gives.
HEADRACE_API Extents convolved_shape(const Extents& x, const Extents& weights,
                                     const ConvolutionOptions& options = {});

/// y = bias + the sums of x's windows times the weights, which are not flipped. The weights' axes
/// are in the order of x's: as its n they have y's channels, and as its c those of one group of x.
HEADRACE_API void convolve(Queue& queue, const View& x, const View& weights, const View& y,
                           const ConvolutionOptions& options = {});

/// These give the gradients that follow from `gradient`, which is y's. They take no bias.
HEADRACE_API void convolve_input_gradient(Queue& queue, const View& gradient, const View& weights,
                                          const View& x_gradient,
                                          const ConvolutionOptions& options = {});
HEADRACE_API void convolve_weight_gradient(Queue& queue, const View& gradient, const View& x,
                                           const View& weights_gradient,
                                           const ConvolutionOptions& options = {});

/// Both of those. A depthwise convolution then reads the gradient only once.
HEADRACE_API void convolve_gradients(Queue& queue, const View& gradient, const View& x,
                                     const View& weights, const View& x_gradient,
                                     const View& weights_gradient,
                                     const ConvolutionOptions& options = {});

HEADRACE_API Extents transposed_convolved_shape(const Extents& x, const Extents& weights,
                                                const ConvolutionOptions& options = {});

/// y = bias + the input gradient of a convolution whose gradient is x. So the weights have x's
/// channels as their n, and those of one group of y as their c.
HEADRACE_API void convolve_transposed(Queue& queue, const View& x, const View& weights,
                                      const View& y, const ConvolutionOptions& options = {});

// The same, as functions of tensors.

/// Where a result goes. By default it is new, and channels-last if an operand is.
struct ImageResult {
  std::optional<bool> channels_last = {};
  std::optional<Tensor> out = {};
};

HEADRACE_API Tensor max_pool(const Tensor& x, const PoolOptions& options,
                             const ImageResult& result = {});
HEADRACE_API std::pair<Tensor, Tensor> max_pool_with_indices(const Tensor& x,
                                                             const PoolOptions& options,
                                                             const ImageResult& result = {});
HEADRACE_API Tensor max_pool_gradient(const Tensor& gradient, const Tensor& x,
                                      const PoolOptions& options, const ImageResult& result = {});
HEADRACE_API Tensor average_pool(const Tensor& x, const PoolOptions& options,
                                 const ImageResult& result = {});
HEADRACE_API Tensor average_pool_gradient(const Tensor& gradient, const Extents& input_shape,
                                          const PoolOptions& options,
                                          const ImageResult& result = {});

/// The bias is given here, and not in the options.
HEADRACE_API Tensor convolve(const Tensor& x, const Tensor& weights,
                             const std::optional<Tensor>& bias = {},
                             const ConvolutionOptions& options = {},
                             const ImageResult& result = {});
HEADRACE_API Tensor convolve_transposed(const Tensor& x, const Tensor& weights,
                                        const std::optional<Tensor>& bias = {},
                                        const ConvolutionOptions& options = {},
                                        const ImageResult& result = {});
HEADRACE_API Tensor convolve_input_gradient(const Tensor& gradient, const Tensor& weights,
                                            const Extents& input_shape,
                                            const ConvolutionOptions& options = {},
                                            const ImageResult& result = {});
HEADRACE_API Tensor convolve_weight_gradient(const Tensor& gradient, const Tensor& x,
                                             const Extents& weights_shape,
                                             const ConvolutionOptions& options = {},
                                             const ImageResult& result = {});

/// The gradients of x and of the weights, each channels-last if that tensor is.
HEADRACE_API std::pair<Tensor, Tensor> convolve_gradients(const Tensor& gradient, const Tensor& x,
                                                          const Tensor& weights,
                                                          const ConvolutionOptions& options = {});

}  // namespace headrace
