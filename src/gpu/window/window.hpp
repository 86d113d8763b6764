#pragma once

#include "gpu/queue.hpp"
#include "problems/window.hpp"

namespace headrace::gpu {

void run_windowing(GpuQueue& queue, const detail::Windowing& windowing);

}  // namespace headrace::gpu
