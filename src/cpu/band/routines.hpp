#pragma once

#include "cpu/fused/executor.hpp"
#include "problems/backend.hpp"

namespace headrace::cpu {

void run_band_solve(detail::QueueImpl& queue, fused::Executor& executor,
                    const detail::BandSolve& problem);

}  // namespace headrace::cpu
