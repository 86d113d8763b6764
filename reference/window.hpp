#pragma once

// Pooling and convolution as docs/pooling.md defines them, one output at a time.

#include <array>

#include "headrace/window.hpp"
#include "reference/numbers.hpp"

namespace headrace::reference {

/// In the order n, c, h, w.
using ImageIndex = std::array<Index, 4>;
using Images = std::function<Real(const ImageIndex&)>;

struct Window {
  enum class Kind : std::uint8_t { max, average, convolution };

  Kind kind;
  HeightWidth image;
  HeightWidth size;
  HeightWidth stride = 1;
  HeightWidth padding = 0;
  HeightWidth dilation = 1;
  bool count_padding = true;
  // The channels of x and of y in one group of a convolution.
  Index group_inputs = 1;
  Index group_outputs = 1;
};

/// Only a convolution has weights and a bias.
Sum window_at(const Window& window, const Images& x, const Images& weights, Real bias,
              const ImageIndex& output);

}  // namespace headrace::reference
