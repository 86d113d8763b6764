#pragma once

// The canonical problem of pooling and convolution.

#include <array>
#include <cstdint>
#include <utility>

#include "headrace/cache.hpp"
#include "headrace/type.hpp"

namespace headrace::detail {

/// Element (n, c, h, w) is at handle + offset, plus each index times its stride.
struct Images {
  void* handle = nullptr;
  Index offset = 0;  // in bytes
  Index image = 0;   // this and the other strides are in elements
  Index channel = 0;
  Index row = 0;
  Index column = 0;
  CachePolicy policy = CachePolicy::standard;
};

/// Along one direction, tap k of output i reads input i * stride + k * dilation - padding. In an
/// input gradient, any number of inputs may follow the last window.
struct Sweep {
  Index inputs;
  Index outputs;
  Index taps;
  Index stride = 1;
  Index padding = 0;
  Index dilation = 1;
};

/// The inputs from a window's first tap to its last.
inline Index span_of(const Sweep& sweep) { return (sweep.taps - 1) * sweep.dilation + 1; }

enum class WindowFold : std::uint8_t { max, average, weighted_sum };

/// Which array is written: y; x, as the gradient that follows from y's; or the weights, as the
/// gradient that follows from x and from y's.
enum class WindowPass : std::uint8_t { forward, input_gradient, weight_gradient };

/// Nothing is empty, and what is written shares no element with anything. A pooling has one group
/// for each channel, and its windows meet the image unless they are dilated.
struct Windowing {
  Type type = Type::f32;
  WindowFold fold = WindowFold::max;
  WindowPass pass = WindowPass::forward;
  bool counts_padding = false;  // in an average
  Index images;
  Index groups;
  Index group_inputs = 1;   // the channels of x in one group
  Index group_outputs = 1;  // and those of y
  Sweep down;
  Sweep across;
  Images x = {};
  Images y = {};
  Images weights = {};  // an image for each channel of y
  Images bias = {};     // has only the written array's channels; absent if its handle is null
  Images indices = {};  // i64 in y's shape, which a max also writes; may be absent too

  // An input gradient reads the x of the forward pass if it is a max's, or if it also writes the
  // gradient of the weights.
  Images forward_x = {};
  Images weights_gradient = {};

  Index channels() const { return groups * group_outputs; }
};

/// The two passes of a problem that has a weights_gradient.
inline std::array<Windowing, 2> separate_gradients(Windowing both) {
  const Images written = std::exchange(both.weights_gradient, {});
  const Images x = std::exchange(both.forward_x, {});
  Windowing second = both;
  second.pass = WindowPass::weight_gradient;
  second.x = x;
  second.weights = written;
  return {both, second};
}

}  // namespace headrace::detail
