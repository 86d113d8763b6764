#pragma once

#include "common/matrix_call.hpp"
#include "common/vector_call.hpp"
#include "headrace/queue.hpp"

namespace headrace::dropin {

/// Gives the queue a valid call that is not empty. Its operands are handles of that device's
/// memory.
void run(Queue& queue, const MatrixCall& call);
void run(Queue& queue, const VectorCall& call);

}  // namespace headrace::dropin
