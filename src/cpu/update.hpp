#pragma once

#include "core/backend.hpp"

namespace headrace::cpu {

void run_update(detail::QueueImpl& queue, const detail::Update& update);

}  // namespace headrace::cpu
