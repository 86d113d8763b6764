#pragma once

#include "gpu/queue.hpp"

namespace headrace::gpu {

void run_selection(GpuQueue& queue, const detail::Selection& problem);
void run_scatter(GpuQueue& queue, const detail::Scatter& problem);
void run_counting(GpuQueue& queue, const detail::Counting& problem);

}  // namespace headrace::gpu
