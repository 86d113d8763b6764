#pragma once

#include "cpu/fused/executor.hpp"
#include "problems/backend.hpp"

namespace headrace::cpu {

void run_matrix_product(detail::QueueImpl& queue, fused::Executor& executor,
                        const detail::MatrixProduct& problem);

}  // namespace headrace::cpu
