#pragma once

#include "gpu/fused/walk.hpp"

namespace headrace::gpu {

void run_map(GpuQueue& queue, const detail::Mapping& mapping);

}  // namespace headrace::gpu
