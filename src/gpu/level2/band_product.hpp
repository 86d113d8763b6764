#pragma once

#include "gpu/level2/local_buffer.hpp"

namespace headrace::gpu {

BufferPolicy choose_band_policy(const GpuQueue& queue, const detail::Product& product,
                                const Settings& settings);

/// Runs nothing and returns false, unless a useful length of the band fits the buffer.
bool try_band_product(GpuQueue& queue, const detail::Product& product, const BufferPolicy& policy);

}  // namespace headrace::gpu
