#pragma once

#include "gpu/queue.hpp"

namespace headrace::gpu {

/// The constants of kernels/level2/update.cl. Every number is a power of two.
struct UpdatePolicy {
  int group_size;
  int threads_down;
  int rows_per_thread;
  int columns_per_step;
  int members_per_thread;
  int steps = 1;  // across a tile; a new value compiles nothing
};

void run_update(GpuQueue& queue, const detail::Update& update, const UpdatePolicy& policy);

}  // namespace headrace::gpu
