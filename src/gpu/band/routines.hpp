#pragma once

#include "gpu/queue.hpp"

namespace headrace::gpu {

void run_band_solve(GpuQueue& queue, const detail::BandSolve& problem);

}  // namespace headrace::gpu
