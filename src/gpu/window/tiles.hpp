#pragma once

// The launch plan of kernels/window/tiles.cl.

#include "gpu/queue.hpp"
#include "problems/window.hpp"

namespace headrace::gpu::window {

/// Does nothing unless each output has one channel's small window, and 32 bits can place it.
bool try_tiles(GpuQueue& queue, const detail::Windowing& windowing);

}  // namespace headrace::gpu::window
