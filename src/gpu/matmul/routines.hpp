#pragma once

#include "gpu/queue.hpp"

namespace headrace::gpu {

void run_matrix_product(GpuQueue& queue, const detail::MatrixProduct& problem);

}  // namespace headrace::gpu
