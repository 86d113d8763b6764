#pragma once

#include "cpu/fused/executor.hpp"
#include "problems/backend.hpp"

namespace headrace::cpu {

void run_sorting(detail::QueueImpl& queue, fused::Executor& executor,
                 const detail::Sorting& problem);
void run_searching(detail::QueueImpl& queue, fused::Executor& executor,
                   const detail::Searching& problem);

}  // namespace headrace::cpu
