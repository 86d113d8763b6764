#pragma once

#include "core/backend.hpp"

namespace headrace::cpu {

void run_solve(detail::QueueImpl& queue, const detail::Solve& solve);

}  // namespace headrace::cpu
