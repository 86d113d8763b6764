#pragma once

#include "problems/backend.hpp"
#include "problems/matmul.hpp"

namespace headrace::cpu {

/// Of any shape, layout and type. The threads change no bit of the result.
void run_blocked_product(detail::QueueImpl& queue, const detail::MatrixProduct& product);

}  // namespace headrace::cpu
