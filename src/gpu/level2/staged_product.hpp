#pragma once

#include <optional>

#include "gpu/queue.hpp"

namespace headrace::gpu {

/// The constants of kernels/level2/staged_product.cl.
struct StagePolicy {
  int group_size;
  int stage_size;  // in Values
  int loads_in_flight;
};

StagePolicy choose_stage_policy(const GpuQueue& queue, const detail::Product& product);

/// Nothing, unless a whole matrix fits the stage, or a useful length of its band does.
std::optional<detail::StageSchedule> plan_stage(const GpuQueue& queue,
                                                const detail::Product& product,
                                                const StagePolicy& policy);

void run_staged_product(GpuQueue& queue, const detail::Product& product, const StagePolicy& policy,
                        const detail::StageSchedule& schedule);

}  // namespace headrace::gpu
