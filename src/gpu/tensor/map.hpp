#pragma once

#include "gpu/tensor/walk.hpp"

namespace headrace::gpu {

void run_map(GpuQueue& queue, const detail::Mapping& mapping);

}  // namespace headrace::gpu
