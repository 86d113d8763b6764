#pragma once

#include "gpu/queue.hpp"

namespace headrace::gpu {

/// Runs nothing and returns false, unless this is a batch of triangles that fills the device
/// with one group for each member.
bool try_packed_product(GpuQueue& queue, const detail::Product& product);

}  // namespace headrace::gpu
