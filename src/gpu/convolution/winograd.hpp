#pragma once

// The launch plan of kernels/convolution/winograd.cl.

#include "gpu/queue.hpp"
#include "problems/window.hpp"

namespace headrace::gpu::convolution {

/// Runs nothing and returns false, unless the filters are 3x3 in f32, with no stride or dilation,
/// and the transforms should repay their traffic.
bool try_winograd(GpuQueue& queue, const detail::Windowing& windowing);

}  // namespace headrace::gpu::convolution
