#pragma once

#include "gpu/queue.hpp"

namespace headrace::gpu {

// Each chooses a schedule for its problem, and launches it.
void run_product(GpuQueue& queue, const detail::Product& product);
void run_update(GpuQueue& queue, const detail::Update& update);
void run_solve(GpuQueue& queue, const detail::Solve& solve);
void run_conversion(GpuQueue& queue, const detail::Conversion& conversion);

}  // namespace headrace::gpu
