#pragma once

// What the back ends' tiles of pooling and depthwise convolution share. A tile is a rectangle of y,
// and the block of x that is a stride times as large. It writes one of those, and reads patches.

#include <algorithm>

#include "core/index_math.hpp"
#include "problems/window.hpp"

namespace headrace::detail {

/// Along one direction: `count` elements, from `before` a tile's first.
struct Patch {
  Index before = 0;
  Index count = 0;
};

/// One direction of a tile.
struct TileSide {
  Index length;  // in elements of y
  Index tiles;   // in a plane
  Patch x;
  Patch y;
};

/// A problem's arrays by their use. Those that it lacks have no handle.
struct TiledPass {
  explicit TiledPass(const Windowing& p)
      : is_forward{p.pass == WindowPass::forward},
        is_max{p.fold == WindowFold::max},
        x{p.pass == WindowPass::input_gradient ? p.forward_x : p.x},
        y{is_forward ? Images{} : p.y},
        written{is_forward                             ? p.y
                : p.pass == WindowPass::input_gradient ? p.x
                                                       : Images{}},
        indices{p.indices},
        weights_gradient{p.pass == WindowPass::weight_gradient ? p.weights : p.weights_gradient} {}

  /// The elements of y that tiles must cover. Those of a gradient cover x.
  Index cells_of(const Sweep& sweep) const {
    return is_forward ? sweep.outputs : divide_up(sweep.inputs, sweep.stride);
  }

  /// The shortest length that takes no more tiles than `most` does.
  Index even_length(const Sweep& sweep, Index most) const {
    const Index cells = cells_of(sweep);
    return divide_up(cells, divide_up(cells, most));
  }

  /// A gradient's tile reads the windows that meet its block. The padding must be under the span.
  TileSide side_of(const Sweep& sweep, Index length) const {
    const auto under = [&](Patch windows) {
      return Patch{windows.before * sweep.stride + sweep.padding,
                   (windows.count - 1) * sweep.stride + span_of(sweep)};
    };
    const Index tiles = divide_up(cells_of(sweep), length);
    if (is_forward) return {length, tiles, under({0, length}), {}};
    const Index block = length * sweep.stride;
    const Index before = (span_of(sweep) - 1 - sweep.padding) / sweep.stride;
    const Patch windows{before, before + (block - 1 + sweep.padding) / sweep.stride + 1};
    return {length, tiles, is_max ? under(windows) : Patch{0, x.handle ? block : 0}, windows};
  }

  bool is_forward;
  bool is_max;
  Images x;  // these two are read
  Images y;
  Images written;
  Images indices;
  Images weights_gradient;
};

/// A pooling does not tell its channels apart, so its planes may be the channels of one image, or
/// images of one channel.
inline Windowing with_planes_as(bool as_channels, Windowing p) {
  const std::array arrays{&p.x, &p.y, &p.indices, &p.forward_x};
  const auto follows_on = [&](const Images* images) {
    return p.groups == 1 || p.images == 1 || images->image == p.groups * images->channel;
  };
  const Index planes = p.images * p.groups;
  if (p.fold == WindowFold::weighted_sum || planes >= (1 << 28) ||
      !std::ranges::all_of(arrays, follows_on))
    return p;
  for (Images* images : arrays) {
    const Index step = p.groups == 1 ? images->image : images->channel;
    images->channel = as_channels ? step : 0;
    images->image = as_channels ? 0 : step;
  }
  p.groups = as_channels ? planes : 1;
  p.images = as_channels ? 1 : planes;
  return p;
}

}  // namespace headrace::detail
