#pragma once

#include "gpu/fused/walk.hpp"

namespace headrace::gpu {

void run_rows(GpuQueue& queue, const detail::RowProgram& rows);

}  // namespace headrace::gpu
