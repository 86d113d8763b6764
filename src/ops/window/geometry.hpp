#pragma once

// Checks the shapes and options of pooling and convolution. The problems have no operands yet.

#include <string_view>

#include "headrace/window.hpp"
#include "problems/window.hpp"

namespace headrace::ops {

/// Four extents or strides, by their meaning.
struct ImageExtents {
  Index n, c, h, w;
};

/// Of three or four axes. With three, h is `absent`.
ImageExtents by_meaning(const Extents& extents, ImageAxes axes, Index absent);
Extents in_order(const ImageExtents& extents, ImageAxes axes, int rank);

ImageExtents image_shape(std::string_view operation, std::string_view name, const Extents& shape,
                         ImageAxes axes);

detail::Windowing pooling(std::string_view operation, const Extents& x, const PoolOptions& options);
detail::Windowing convolution(std::string_view operation, const Extents& x, const Extents& weights,
                              const ConvolutionOptions& options);

/// The input gradient whose y has the shape `given`.
detail::Windowing transposed_convolution(std::string_view operation, const Extents& given,
                                         const Extents& weights, const ConvolutionOptions& options);

Extents x_shape_of(const detail::Windowing& problem, ImageAxes axes, int rank);
Extents y_shape_of(const detail::Windowing& problem, ImageAxes axes, int rank);

}  // namespace headrace::ops
