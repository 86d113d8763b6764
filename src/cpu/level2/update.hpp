#pragma once

#include "cpu/level2/kernels.hpp"
#include "problems/backend.hpp"

namespace headrace::cpu {

void run_update(detail::QueueImpl& queue, const Kernels& kernels, const detail::Update& update);

}  // namespace headrace::cpu
