// Every pass of pooling and depthwise convolution, with a channel in each lane of a vector. A
// tile's patches are copied to buffers of such pixels, with their padding, so that every stride,
// dilation and size of image takes the same loops, and nothing is summed across lanes.

#include <vector>

#include "cpu/parallel.hpp"
#include "cpu/window/lane_loops.hpp"
#include "cpu/window/pixels.hpp"
#include "cpu/window/sweeps.hpp"
#include "cpu/window/window.hpp"
#include "problems/window_tiles.hpp"

namespace headrace::cpu {
namespace {

using namespace detail;

/// About how many floats a tile's block of x has, so that its buffers stay in a core's own caches.
constexpr Index block_floats = 32 << 10;
constexpr Index most_buffer_floats = 4 << 20;
constexpr Index most_depth = 256;

/// A weight gradient has about this many tasks, however many threads there are.
constexpr Index summing_tasks = 256;

bool suits_lanes(const Sweep& sweep) {
  return sweep.stride <= 64 && span_of(sweep) <= 1024 && sweep.padding < span_of(sweep);
}

/// Sizes and offsets are in floats.
struct LaneLayout {
  LaneLayout(const Windowing& p, const TiledPass& pass) {
    const bool is_interleaved = p.x.channel == 1;
    const Index vectors = divide_up(p.groups, most_lanes);
    depth = most_lanes * (is_interleaved ? divide_up(vectors, divide_up(p.groups, most_depth)) : 1);
    const Index pixels = block_floats / depth / (p.down.stride * p.across.stride);
    // Planes stream best in whole rows. Otherwise a square has the least halo.
    const Index widest = pass.cells_of(p.down) == 1 ? pixels
                         : is_interleaved           ? std::clamp<Index>(pixels / 64 * 8, 8, 64)
                                                    : 256 / p.across.stride;
    const Index columns =
        round_up(pass.even_length(p.across, std::max<Index>(widest, 1)), pixels_at_once);
    const Index rows = std::max(pixels / columns, 2 * span_of(p.down) / p.down.stride + 1);
    across = pass.side_of(p.across, columns);
    down = pass.side_of(p.down, pass.even_length(p.down, rows));
    x_pitch = std::max(across.x.count, columns * p.across.stride) * depth;
    // A max's gradient finds the places of whole groups of windows, so x has room for their taps.
    y_pitch = round_up(std::max(across.y.count, columns), pixels_at_once) * depth;
    if (pass.is_max && !pass.is_forward) x_pitch += pixels_at_once * p.across.stride * depth;
    const Index y_size = std::max(down.y.count, down.length) * y_pitch;
    const Index filter =
        p.fold == WindowFold::weighted_sum ? p.down.taps * p.across.taps * depth : 0;
    const auto take = [&](Index floats) {
      return std::exchange(size, size + round_up(floats, 16));
    };
    x = take(std::max(down.x.count, pass.is_forward ? 0 : down.length * p.down.stride) * x_pitch);
    y = take(y_size);
    places = take(pass.is_max ? y_size : 0);
    weights = take(filter);
    sums = take(filter);
    bias = take(depth);
    for_each_column = take(y_pitch / depth);
    temporary = take(2 * PixelMover::temporary_size(depth, std::max({x_pitch, y_pitch, filter})));
  }

  Index depth;
  TileSide down, across;
  Index x_pitch, y_pitch;
  Index size = 0;  // of a thread's buffers, which are these
  Index x, y, places, weights, sums, bias, for_each_column, temporary;
};

class LaneTiles {
 public:
  LaneTiles(const Windowing& problem, const TiledPass& pass, const LaneLayout& layout)
      : p{problem}, pass_{pass}, at_{layout} {
    list_taps();
  }

  void run(QueueImpl& queue) const {
    const Index blocks = divide_up(p.groups, at_.depth);
    const Index items = p.images * at_.down.tiles * at_.across.tiles;
    const bool sums_weights = pass_.weights_gradient.handle != nullptr;
    const Index steps = sums_weights ? divide_up(items, divide_up(summing_tasks, blocks)) : 1;
    const Index slices = divide_up(items, steps);
    const double bytes = static_cast<double>(p.images * p.groups) * 8 *
                         static_cast<double>(p.down.inputs * p.across.inputs);
    const Index tasks = blocks * slices;
    const int threads = static_cast<int>(std::min<Index>(threads_for(bytes), tasks));
    const Index filter = sums_weights ? taps() * at_.depth : 0;
    auto* const buffers =
        static_cast<float*>(queue.scratch((threads * at_.size + tasks * filter) * 4));
    float* const partials = buffers + threads * at_.size;
    std::vector<Index> loaded(threads, -1);
    // The next task has the next channels, which a transposition prefetches.
    parallel_for(threads, tasks, run_of_tasks(threads, tasks, bytes), [&](Index k, int thread) {
      const Index block = k % blocks;
      const Index slice = k / blocks;
      const Range channels{block * at_.depth, std::min((block + 1) * at_.depth, p.groups)};
      float* const own = buffers + thread * at_.size;
      if (std::exchange(loaded[thread], block) != block) load_filter(channels, own);
      float* const partial = partials + (slice * blocks + block) * filter;
      clear(partial, filter);
      for (Index item = slice * steps; item < std::min(items, (slice + 1) * steps); ++item) {
        clear(own + at_.sums, filter);
        compute({item / at_.across.tiles / at_.down.tiles, channels,
                 item / at_.across.tiles % at_.down.tiles * at_.down.length,
                 item % at_.across.tiles * at_.across.length, own});
        for (Index j = 0; j < filter; ++j) partial[j] += own[at_.sums + j];
      }
    });
    if (sums_weights) store_weights(partials, blocks, slices, buffers + at_.temporary);
  }

 private:
  struct Tile {
    Index image;
    Range channels;
    Index row;  // of its first element of y
    Index column;
    float* buffers;
  };

  Index taps() const { return p.down.taps * p.across.taps; }

  PixelMover mover_of(const Images& images, bool is_y, Type type) const {
    return {images,
            type,
            is_y ? p.down.outputs : p.down.inputs,
            is_y ? p.across.outputs : p.across.inputs,
            at_.depth,
            is_y ? at_.y_pitch : at_.x_pitch};
  }

  /// A filter is an image with a channel for each of y's.
  PixelMover filter_mover(Images filter, Index rows, Index columns) const {
    if (filter.channel == 0) filter.channel = std::exchange(filter.image, 0);
    return {filter, p.type, rows, columns, at_.depth, columns * at_.depth};
  }

  /// A window's taps, and for a gradient those that reach each phase: a place within a stride.
  void list_taps() {
    for (Index tap = 0; tap < taps(); ++tap) {
      const Index i = tap / p.across.taps * p.down.dilation;
      const Index j = tap % p.across.taps * p.across.dilation;
      const auto place = static_cast<std::int32_t>(i * p.across.inputs + j);
      window_.push_back({i * at_.x_pitch + j * at_.depth, tap * at_.depth, place});
      if (pass_.is_forward) continue;
      // Counted from the block, this is where the patch's first window has the tap.
      const Index top = i - p.down.padding - at_.down.y.before * p.down.stride;
      const Index left = j - p.across.padding - at_.across.y.before * p.across.stride;
      const Index row = divide_up(-top, p.down.stride);
      const Index column = divide_up(-left, p.across.stride);
      phases_[(top + row * p.down.stride) * p.across.stride + left + column * p.across.stride]
          .push_back({row * at_.y_pitch + column * at_.depth, tap * at_.depth, place});
    }
  }

  void load_filter(Range channels, float* buffers) const {
    clear(buffers + at_.bias, at_.depth);
    if (!p.weights.handle || !pass_.written.handle) return;
    void* const temporary = buffers + at_.temporary;
    filter_mover(p.weights, p.down.taps, p.across.taps)
        .load({0, channels, {0, p.down.taps}, {0, p.across.taps}}, 0, buffers + at_.weights,
              temporary);
    if (p.bias.handle)
      filter_mover(p.bias, 1, 1)
          .load({0, channels, {0, 1}, {0, 1}}, 0, buffers + at_.bias, temporary);
  }

  void store_weights(float* partials, Index blocks, Index slices, void* temporary) const {
    const Index filter = taps() * at_.depth;
    for (Index slice = 1; slice < slices; ++slice) {
      for (Index k = 0; k < blocks * filter; ++k)
        partials[k] += partials[slice * blocks * filter + k];
    }
    const PixelMover mover = filter_mover(pass_.weights_gradient, p.down.taps, p.across.taps);
    for (Index block = 0; block < blocks; ++block) {
      const Range channels{block * at_.depth, std::min((block + 1) * at_.depth, p.groups)};
      mover.store({0, channels, {0, p.down.taps}, {0, p.across.taps}}, partials + block * filter,
                  temporary);
    }
  }

  static Rectangle rectangle_of(const Tile& tile, Index top, Index left, Patch down, Patch across) {
    return {tile.image,
            tile.channels,
            {top - down.before, top - down.before + down.count},
            {left - across.before, left - across.before + across.count}};
  }

  /// Folds the windows of y's rectangle, whose taps are in x's buffer, to y's buffer.
  void fold_windows(const Rectangle& windows, float* buffers) const {
    const Index count = round_up(windows.columns.size(), pixels_at_once);
    auto* const first_columns = reinterpret_cast<std::int32_t*>(buffers + at_.for_each_column);
    for (Index k = 0; pass_.is_max && k < count; ++k)
      first_columns[k] =
          static_cast<std::int32_t>(past_padding(p.across, windows.columns.first + k));
    for (Index h = std::max<Index>(windows.rows.first, 0);
         h < std::min(windows.rows.end, p.down.outputs); ++h) {
      const Index r = h - windows.rows.first;
      if (pass_.is_forward) written_.prefetch_row(windows, h);
      const LaneRow row{window_,
                        at_.depth,
                        count,
                        buffers + at_.x + r * p.down.stride * at_.x_pitch,
                        p.across.stride * at_.depth,
                        at_.depth};
      float* const results = buffers + at_.y + r * at_.y_pitch;
      if (!pass_.is_max) {
        loops_.sum(row, weights_in(buffers), buffers + at_.bias, results);
        continue;
      }
      LaneLoops::Places places{static_cast<std::int32_t>(past_padding(p.down, h) * p.across.inputs),
                               first_columns, 0, 0, nullptr};
      if (pass_.indices.handle || !pass_.is_forward)
        places.found = places_in(buffers) + r * at_.y_pitch;
      if (pass_.indices.handle) {
        places.origin =
            static_cast<std::int32_t>((h * p.down.stride - p.down.padding) * p.across.inputs +
                                      windows.columns.first * p.across.stride - p.across.padding);
        places.stride = static_cast<std::int32_t>(p.across.stride);
      }
      loops_.largest(row, places, results);
    }
  }

  /// Divides y's buffer by the counts of an average.
  void divide(const Rectangle& windows, float* buffers) const {
    const auto divisor = [&](const Sweep& sweep, Index output) {
      return static_cast<float>(std::max<Index>(divisor_along(sweep, output, p.counts_padding), 1));
    };
    float* const divisors = buffers + at_.for_each_column;
    for (Index k = 0; k < windows.columns.size(); ++k)
      divisors[k] = divisor(p.across, windows.columns.first + k);
    for (Index h = windows.rows.first; h < std::min(windows.rows.end, p.down.outputs); ++h) {
      loops_.divide(buffers + at_.y + (h - windows.rows.first) * at_.y_pitch, at_.depth,
                    windows.columns.size(), divisors, divisor(p.down, h));
    }
  }

  /// Each row of the block is read for the weights' gradient before x's gradient takes its place.
  void gather_gradients(const Rectangle& block, float* buffers) const {
    for (Index i = 0; i < std::min(block.rows.end, p.down.inputs) - block.rows.first; ++i) {
      if (pass_.written.handle) written_.prefetch_row(block, block.rows.first + i);
      const Index from = i / p.down.stride * at_.y_pitch;
      for (Index j = 0; j < p.across.stride; ++j) {
        const LaneRow row{phases_[i % p.down.stride * p.across.stride + j],
                          at_.depth,
                          at_.across.length,
                          buffers + at_.y + from,
                          at_.depth,
                          p.across.stride * at_.depth};
        float* const x = buffers + at_.x + i * at_.x_pitch + j * at_.depth;
        if (pass_.weights_gradient.handle) loops_.correlate(row, x, buffers + at_.sums);
        if (pass_.is_max) {
          loops_.route(row, places_in(buffers) + from, x);
        } else if (pass_.written.handle) {
          loops_.sum(row, weights_in(buffers), buffers + at_.bias, x);
        }
      }
    }
  }

  void compute(const Tile& tile) const {
    float* const buffers = tile.buffers;
    void* const temporary = buffers + at_.temporary;
    const Index top = tile.row * p.down.stride;
    const Index left = tile.column * p.across.stride;
    if (pass_.x.handle) {
      const Patch across{at_.across.x.before, at_.x_pitch / at_.depth};
      x_.load(rectangle_of(tile, top, left, at_.down.x, across), identity_of(p.fold),
              buffers + at_.x, temporary);
    }
    if (pass_.is_forward) {
      const Rectangle windows =
          rectangle_of(tile, tile.row, tile.column, {0, at_.down.length}, {0, at_.across.length});
      fold_windows(windows, buffers);
      if (p.fold == WindowFold::average) divide(windows, buffers);
      written_.store(windows, buffers + at_.y, temporary);
      if (pass_.indices.handle) indices_.store(windows, places_in(buffers), temporary);
      return;
    }
    const Rectangle windows = rectangle_of(tile, tile.row, tile.column, at_.down.y, at_.across.y);
    if (pass_.is_max) fold_windows(windows, buffers);
    y_.load(windows, 0, buffers + at_.y, temporary);
    if (p.fold == WindowFold::average) divide(windows, buffers);
    const Rectangle block = rectangle_of(tile, top, left, {0, at_.down.length * p.down.stride},
                                         {0, at_.across.length * p.across.stride});
    gather_gradients(block, buffers);
    if (pass_.written.handle) written_.store(block, buffers + at_.x, temporary);
  }

  const float* weights_in(const float* buffers) const {
    return p.weights.handle ? buffers + at_.weights : nullptr;
  }
  std::int32_t* places_in(float* buffers) const {
    return reinterpret_cast<std::int32_t*>(buffers + at_.places);
  }

  const Windowing& p;
  const TiledPass& pass_;
  const LaneLayout& at_;
  const LaneLoops& loops_ = lane_loops();
  PixelMover x_ = mover_of(pass_.x, false, p.type);
  PixelMover y_ = mover_of(pass_.y, true, p.type);
  PixelMover written_ = mover_of(pass_.written, pass_.is_forward, p.type);
  PixelMover indices_ = mover_of(pass_.indices, true, Type::i64);
  std::vector<LaneTap> window_;
  std::vector<std::vector<LaneTap>> phases_{
      static_cast<std::size_t>(pass_.is_forward ? 0 : p.down.stride * p.across.stride)};
};

}  // namespace

bool try_windowing_by_lanes(QueueImpl& queue, const Windowing& windowing) {
  if (!suits_lanes(windowing.down) || !suits_lanes(windowing.across)) return false;
  const Windowing p = with_planes_as(true, windowing);
  // Places are 32 bits, and an average of many taps would lose digits in one running sum.
  const Checked places = Checked{p.down.inputs + 4 * span_of(p.down)} * p.across.inputs;
  const bool has_short_places = !places.overflowed && places.value < INT32_MAX / 2;
  if (p.type == Type::f64 || p.group_inputs != 1 || p.group_outputs != 1 ||
      p.down.taps * p.across.taps > 1024 || (p.fold == WindowFold::max && !has_short_places))
    return false;
  const TiledPass pass{p};
  const LaneLayout layout{p, pass};
  if (layout.size > most_buffer_floats) return false;
  LaneTiles{p, pass, layout}.run(queue);
  return true;
}

}  // namespace headrace::cpu
