#pragma once

#include "cpu/level2/kernels.hpp"
#include "problems/backend.hpp"

namespace headrace::cpu {

void run_product(detail::QueueImpl& queue, const Kernels& kernels, const detail::Product& product);

}  // namespace headrace::cpu
