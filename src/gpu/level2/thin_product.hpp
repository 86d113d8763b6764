#pragma once

#include "gpu/queue.hpp"

namespace headrace::gpu {

/// For a dense product. Runs nothing and returns false, unless it is a batch that sums short rows.
bool try_thin_product(GpuQueue& queue, const detail::Product& product);

}  // namespace headrace::gpu
