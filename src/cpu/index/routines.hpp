#pragma once

#include "cpu/fused/executor.hpp"
#include "problems/backend.hpp"

namespace headrace::cpu {

void run_selection(detail::QueueImpl& queue, fused::Executor& executor,
                   const detail::Selection& problem);
void run_gather(fused::Executor& executor, const detail::Gather& problem);
void run_scatter(detail::QueueImpl& queue, fused::Executor& executor,
                 const detail::Scatter& problem);
void run_counting(detail::QueueImpl& queue, fused::Executor& executor,
                  const detail::Counting& problem);

}  // namespace headrace::cpu
