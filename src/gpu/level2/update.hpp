#pragma once

#include "gpu/queue.hpp"

namespace headrace::gpu {

/// The constants of kernels/level2/tile_update.cl. The first four are powers of two.
struct TileUpdatePolicy {
  int group_size;
  int threads_down;
  int rows_per_thread;
  int columns_per_step;
  int resident_groups;  // on one compute unit, where the compiler takes that hint
  int steps;            // across a tile; a new value compiles nothing
};

/// The constants of kernels/level2/small_update.cl.
struct SmallUpdatePolicy {
  int group_size;
  int members_per_thread;
  int resident_groups;
};

TileUpdatePolicy choose_tile_update_policy(const GpuQueue& queue, const detail::Update& update,
                                           const Settings& settings);
SmallUpdatePolicy choose_small_update_policy(const GpuQueue& queue, const detail::Update& update);

void run_update(GpuQueue& queue, const detail::Update& update, const TileUpdatePolicy& policy);
void run_update(GpuQueue& queue, const detail::Update& update, const SmallUpdatePolicy& policy);

}  // namespace headrace::gpu
