#pragma once

#include "gpu/queue.hpp"
#include "problems/window.hpp"

namespace headrace::gpu {

/// Runs nothing and returns false, unless is_product() holds and the device has groups of 128
/// threads with 32 KiB of local memory.
bool try_convolution_by_products(GpuQueue& queue, const detail::Windowing& windowing);

}  // namespace headrace::gpu
