#pragma once

#include "gpu/level2/local_buffer.hpp"

namespace headrace::gpu {

/// Whether the functions below take this product.
bool is_small(const detail::Product& product);

BufferPolicy choose_small_policy(const GpuQueue& queue, const detail::Product& product);

/// Runs nothing and returns false, unless a whole matrix fits the buffer.
bool try_small_product(GpuQueue& queue, const detail::Product& product, const BufferPolicy& policy);

}  // namespace headrace::gpu
