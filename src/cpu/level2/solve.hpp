#pragma once

#include "cpu/level2/kernels.hpp"
#include "problems/backend.hpp"

namespace headrace::cpu {

void run_solve(detail::QueueImpl& queue, const Kernels& kernels, const detail::Solve& solve);

}  // namespace headrace::cpu
