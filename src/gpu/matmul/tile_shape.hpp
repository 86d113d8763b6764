#pragma once

// Shapes the tiles of kernels/matmul/ to a product. Those files say what the numbers mean.

#include "gpu/fused/walk.hpp"
#include "problems/matmul.hpp"

namespace headrace::gpu {

struct TileShape {
  struct Side {
    bool is_along_depth = false;
    int width = 1;
    int lines = 0;
    int held = 0;
    int start = 0;
    int pitch = 0;
    int member_pitch = 0;
  };

  std::array<Side, 2> sides;
  int group_size = 0;
  int occupancy = 1;
  int members = 1;
  int depth = 0;
  int step = 1;
  int slices = 1;
  int local_values = 0;
  bool is_symmetric = false;
  bool sums_by_warps = false;

  // A bit for each operand.
  int fetched = 0;
  int in_vectors = 0;
  int same_for_terms = 0;
  int same_for_lines = 0;
};

/// As in 9 for sm_90, or 0 for another vendor.
int nvidia_generation(const GpuDevice& device);

/// The walk's axes are the depth, the lines, and the batch.
TileShape tile_shape_for(const GpuQueue& queue, const detail::MatrixProduct& product,
                         const Walk& walk);

}  // namespace headrace::gpu
