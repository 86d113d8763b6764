#pragma once

// The launch plan of kernels/convolution/winograd.cl.

#include "gpu/queue.hpp"
#include "problems/window.hpp"

namespace headrace::gpu::convolution {

/// Whether the filters are 3x3 in f32, with no stride or dilation, and the transforms should repay
/// their traffic. `chunk_bytes` bounds the transformed images that are in scratch at once.
bool suits_winograd(const GpuQueue& queue, const detail::Windowing& windowing, Index chunk_bytes);

/// For such filters, and chunks with room for 4 tiles.
void run_winograd(GpuQueue& queue, const detail::Windowing& windowing, Index chunk_bytes);

}  // namespace headrace::gpu::convolution
