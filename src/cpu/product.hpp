#pragma once

#include "core/backend.hpp"

namespace headrace::cpu {

void run_product(detail::QueueImpl& queue, const detail::Product& product);

}  // namespace headrace::cpu
