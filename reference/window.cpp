#include "reference/window.hpp"

#include <algorithm>
#include <cmath>

namespace headrace::reference {

Sum window_at(const Window& window, const Images& x, const Images& weights, Real bias,
              const ImageIndex& output) {
  const auto& [kind, image, size, stride, padding, dilation, count_padding, inputs, outputs] =
      window;
  const bool convolves = kind == Window::Kind::convolution;
  Real largest = -HUGE_VALL;
  Sum sum = Sum{}.add(bias, 1);
  Real divisor = 0;
  for (Index tap = 0; tap < inputs * size.height * size.width; ++tap) {
    const ImageIndex weight{output[1], tap / size.width / size.height,
                            tap / size.width % size.height, tap % size.width};
    const Index h = output[2] * stride.height + weight[2] * dilation.height - padding.height;
    const Index w = output[3] * stride.width + weight[3] * dilation.width - padding.width;
    if (h < 0 || w < 0 || h >= image.height || w >= image.width) {
      const bool is_padding = h < image.height + padding.height && w < image.width + padding.width;
      divisor += is_padding && count_padding ? 1 : 0;
      continue;
    }
    const Real term = x({output[0], output[1] / outputs * inputs + weight[1], h, w}) *
                      (convolves ? weights(weight) : 1);
    largest = std::max(largest, term);
    sum.add(term, 1);
    ++divisor;
  }
  if (kind == Window::Kind::max) return {largest, 0};
  return convolves ? sum : Sum{}.add(1 / divisor, sum);
}

}  // namespace headrace::reference
