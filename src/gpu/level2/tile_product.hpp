#pragma once

#include "gpu/queue.hpp"

namespace headrace::gpu {

/// How kernels/level2/product/tile_product.cl divides a product. The first four are powers of two.
struct TilePolicy {
  int warps_down;  // a group is a grid of warps
  int warps_across;
  int rows_per_lane;     // so a tile has warps_down * warp_size * rows_per_lane rows
  int columns_per_step;  // a warp loads these together
  int resident_groups;   // on one compute unit, where the compiler takes that hint
  int outputs_per_group = 32;
  int slices = 16;  // threads that add the partial sums of one output
  int tile_columns =
      0;  // a multiple of warps_across * columns_per_step; a new value compiles nothing
};

inline constexpr int max_tile_columns = 256;

TilePolicy choose_tile_policy(const DeviceInfo& info, const driver::Dialect& dialect,
                              const detail::Product& product, const Settings& settings);

void run_tile_product(GpuQueue& queue, const detail::Product& product, const TilePolicy& policy);

}  // namespace headrace::gpu
