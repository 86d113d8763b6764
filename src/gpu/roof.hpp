#pragma once

#include "gpu/queue.hpp"

namespace headrace::gpu {

struct RoofPolicy {
  int group_size;
  int blocks_per_thread;
};

RoofPolicy choose_roof_policy(const DeviceInfo& info, Traffic traffic);
void run_roof_pass(GpuQueue& queue, const detail::RoofPass& pass, const RoofPolicy& policy);

}  // namespace headrace::gpu
