#pragma once

#include "core/backend.hpp"

namespace headrace::cpu {

/// Each task has `strip` outputs: a multiple of vector_padding, or all of them. `bytes` is the
/// traffic of the whole batch.
void run_in_strips(detail::QueueImpl& queue, const detail::Product& product, Index strip,
                   double bytes);

}  // namespace headrace::cpu
