#pragma once

#include "gpu/level2/stage.hpp"

namespace headrace::gpu {

StagePolicy choose_band_policy(const GpuQueue& queue, const detail::Product& product,
                               const Settings& settings);

/// Runs nothing and returns false, unless a useful length of the band fits the stage.
bool try_band_product(GpuQueue& queue, const detail::Product& product, const StagePolicy& policy);

}  // namespace headrace::gpu
