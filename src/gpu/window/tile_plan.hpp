#pragma once

// Chooses the tiles of a pooling or a depthwise convolution. kernels/window/patches.h has the
// words.

#include <array>
#include <optional>

#include "gpu/queue.hpp"
#include "problems/window_tiles.hpp"

namespace headrace::gpu::window {

struct BoxSide : detail::TileSide {
  Index box = 1;  // the tiles of a staged group
};

struct TilePlan {
  int group_size = 0;
  int occupancy = 0;  // for which the compiler may spend registers, or 0 to leave that to it
  bool is_interleaved = false;  // neighbouring threads have neighbouring channels, and not columns
  Index column_step = 0;        // of every array, if it is compiled in
  bool is_staged = false;
  Index channels = 1;
  Index x_run = 1;
  Index y_run = 1;
  BoxSide down = {};
  BoxSide across = {};
  Index bundles = 1;                       // of a group
  Index members = 1;                       // its threads for each of those
  Index steps = 1;                         // that suit a group of a large problem
  std::array<Index, 3> buffer_bytes = {};  // for x, y and what is written
};

/// None unless each output reads a small window of one channel, and offsets fit in 32 bits.
std::optional<TilePlan> plan_tiles(const GpuQueue& queue, const detail::Windowing& problem);

}  // namespace headrace::gpu::window
