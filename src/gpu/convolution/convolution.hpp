#pragma once

#include "gpu/queue.hpp"
#include "problems/window.hpp"

namespace headrace::gpu {

/// Any pass of a convolution that is not depthwise. For any other problem, and on a device whose
/// groups are too small, it runs nothing and returns false.
bool try_convolution_by_products(GpuQueue& queue, const detail::Windowing& windowing);

}  // namespace headrace::gpu
