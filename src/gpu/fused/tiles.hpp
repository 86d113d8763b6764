#pragma once

// Maps, reductions and scans by tiles. Each gives false, and does nothing, if a large operand has
// no contiguous rows of a sector or more. They take no tuned cache policy, as background copies
// have none.

#include "gpu/fused/walk.hpp"

namespace headrace::gpu {

/// Smaller work gains nothing from tiles.
inline constexpr Index least_tiled_points = 1 << 14;

/// Where the other kernels are only somewhat slower, smaller work would save a few microseconds. A
/// tile's shape is compiled in, which takes about half a second.
inline constexpr Index least_points_for_small_gain = 1 << 23;

bool map_in_tiles(GpuQueue& queue, const detail::Mapping& mapping);

/// `across`: memory runs along the kept axes, or across the lines.
bool reduce_in_tiles(GpuQueue& queue, const detail::Reduction& reduction, bool across);
bool scan_in_tiles(GpuQueue& queue, const detail::Scanning& scanning, bool across);

}  // namespace headrace::gpu
