#pragma once

#include "gpu/queue.hpp"

namespace headrace::gpu {

void run_sorting(GpuQueue& queue, const detail::Sorting& problem);
void run_searching(GpuQueue& queue, const detail::Searching& problem);

}  // namespace headrace::gpu
