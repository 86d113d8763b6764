#pragma once

#include "headrace/export.hpp"
#include "headrace/matrix.hpp"
#include "headrace/queue.hpp"
#include "headrace/scalar.hpp"
#include "headrace/view.hpp"

namespace headrace {

/// y = alpha * A * x + beta * y.
///
/// beta = 0 does not read y, and alpha = 0 reads neither A nor x. The operands have one type and
/// live on the queue's device; y shares no element with the others.
HEADRACE_API void matvec(Queue& queue, const Scalar& alpha, const Matrix& a, const View& x,
                         const Scalar& beta, const View& y);

}  // namespace headrace
