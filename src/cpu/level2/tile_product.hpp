#pragma once

#include "cpu/level2/kernels.hpp"
#include "problems/backend.hpp"

namespace headrace::cpu {

/// `bytes` is the traffic of the whole batch.
void run_in_tiles(detail::QueueImpl& queue, const Kernels& kernels, const detail::Product& product,
                  double bytes);

}  // namespace headrace::cpu
