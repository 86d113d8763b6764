#pragma once

#include "core/backend.hpp"

namespace headrace::cpu {

void run_in_tiles(detail::QueueImpl& queue, const detail::Product& product);

}  // namespace headrace::cpu
