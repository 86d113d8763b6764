#pragma once

// The launch plan of kernels/window/tiles.cl and staged_tiles.cl.

#include "gpu/queue.hpp"
#include "problems/window.hpp"

namespace headrace::gpu::window {

/// Runs nothing and returns false, unless each output reads a small window of one channel, and
/// offsets fit in 32 bits.
bool try_tiles(GpuQueue& queue, const detail::Windowing& windowing);

}  // namespace headrace::gpu::window
