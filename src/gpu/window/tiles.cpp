#include "gpu/window/tiles.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/index_math.hpp"
#include "gpu/level2/arguments.hpp"
#include "gpu/window/arguments.hpp"

namespace headrace::gpu::window {
namespace {

using namespace detail;

constexpr Index most_taps = 7;
constexpr Index widest_span = 9;
constexpr Index most_registers = 200;
static_assert(3 * most_taps * most_taps <= most_registers, "a tile of one output must fit");

struct TilePolicy {
  int layout;
  int channels;
  int rows;
  int columns;
  int group_size = 0;
};

const Recipe& tiles_recipe() {
  static const Recipe& recipe = *new Recipe{
      .files = {"window/arguments.h", "window/fold.h", "window/runs.h", "window/tiles.cl"},
      .kernels = {"fold_tiles", "pack_filters"},
      .constants = {"FOLD", "TAPS_DOWN", "TAPS_ACROSS", "STRIDE_DOWN", "STRIDE_ACROSS",
                    "PADDING_DOWN", "PADDING_ACROSS", "DILATION", "OVERHANGS", "LAYOUT", "CHANNELS",
                    "ROWS", "COLUMNS", "GROUP_SIZE"}};
  return recipe;
}

/// The kernel has one dilation for both directions.
Index dilation_of(const Windowing& p) { return std::max(p.down.dilation, p.across.dilation); }

bool is_small(const Sweep& sweep, Index dilation) {
  return (sweep.dilation == dilation || sweep.taps == 1) &&
         std::max(sweep.taps, sweep.stride) <= most_taps && span_of(sweep) <= widest_span &&
         sweep.padding < span_of(sweep) && sweep.inputs < (1 << 30);
}

/// Whether an int holds the distance in bytes to any element of an image, or of its padding.
bool is_short(const Images& images, const Windowing& p, Index rows, Index columns) {
  const Checked reach = Checked{p.groups} * std::abs(images.channel) +
                        Checked{rows + widest_span} * std::abs(images.row) +
                        Checked{columns + widest_span} * std::abs(images.column);
  return !reach.overflowed && reach.value < INT32_MAX / size_of(p.type);
}

bool overhangs(const Sweep& sweep) {
  return (sweep.outputs - 1) * sweep.stride + span_of(sweep) > sweep.inputs + 2 * sweep.padding;
}

/// Whether runs of `count` elements are aligned, if `strides` or-ed together lead to them.
bool has_runs(const GpuQueue& queue, const Images& images, Index strides, Type type, Index count) {
  return is_aligned(queue, {images.handle, images.offset, strides * size_of(type)},
                    std::min<Index>(count * size_of(type), 16));
}

bool has_channel_runs(const GpuQueue& queue, const Windowing& p, Index count) {
  const auto has = [&](const Images& i) {
    return i.channel == 1 && has_runs(queue, i, i.image | i.row | i.column, p.type, count);
  };
  return p.groups % count == 0 && has(p.x) && has(p.y);
}

bool has_column_runs(const GpuQueue& queue, const Windowing& p, Index count) {
  const auto has = [&](const Images& i, Index length) {
    return has_runs(queue, i, i.image | i.channel | i.row, p.type, length);
  };
  const Sweep& across = p.across;
  return across.stride == power_of_two_below(across.stride) && across.outputs % count == 0 &&
         across.outputs * across.stride <= across.inputs && has(p.x, count * across.stride) &&
         has(p.y, count);
}

// The more that windows overlap, the more a large tile saves.
TilePolicy planar_tile(const GpuQueue& queue, const Windowing& p) {
  const Index block = 16 / size_of(p.type);
  for (Index count = block / p.across.stride; count * p.across.stride > 1; count /= 2) {
    if (!has_column_runs(queue, p, count)) continue;
    const int rows = p.down.stride == 1 && (count < block || p.down.taps > 3) ? 8 : 4;
    return {LAYOUT_COLUMN_VECTORS, 1, rows, static_cast<int>(count)};
  }
  return {LAYOUT_COLUMNS, 1, p.down.stride == 1 ? 10 : 4, p.across.stride == 1 ? 2 : 1};
}

TilePolicy interleaved_tile(const GpuQueue& queue, const Windowing& p) {
  const bool has_weights = p.fold == WindowFold::weighted_sum;
  int channels = has_weights || p.type == Type::f32 ? 2 : 4;
  while (channels > 1 && !has_channel_runs(queue, p, channels)) channels /= 2;
  // One f32 channel for each thread stores few whole sectors, and a wide tile leaves too few
  // threads.
  const bool is_slim = p.across.stride > 1 || (has_weights && channels == 1 && p.type == Type::f32);
  return {LAYOUT_CHANNELS, channels, p.down.stride == 1 || has_weights ? 4 : 2, is_slim ? 2 : 4};
}

/// A tile's side takes only a few values, so that few programs serve all sizes of image.
int fitted(int length, Index outputs) {
  return length <= outputs ? length : static_cast<int>(power_of_two_below(outputs));
}

/// About how many registers a thread needs for its inputs and its filter.
Index registers_of(const Windowing& p, const TilePolicy& tile) {
  const auto inputs = [](const Sweep& sweep, Index outputs) {
    return std::min((outputs - 1) * sweep.stride + span_of(sweep), outputs * sweep.taps);
  };
  const Index pixels = inputs(p.down, tile.rows) * inputs(p.across, tile.columns);
  const Index weights = p.fold == WindowFold::weighted_sum ? p.down.taps * p.across.taps : 0;
  return pixels * divide_up(tile.channels * size_of(p.type), 4) + weights * tile.channels;
}

Divisor divisor_of(Index value) {
  const Index shift = log2_floor(power_of_two_above(value));
  return {static_cast<unsigned>(value),
          static_cast<unsigned>(divide_up(Index{1} << (31 + shift), value)),
          static_cast<unsigned>(shift)};
}

ShortPlace short_place_of(const Images& images, Type type) {
  const ImagePlace place = place_of(images, type);
  return {place.offset,
          place.image,
          static_cast<int>(place.channel),
          static_cast<int>(place.row),
          static_cast<int>(place.column),
          0};
}

Variant variant_of(const GpuQueue& queue, const Windowing& p, const TilePolicy& policy) {
  const auto small = [](Index value) { return static_cast<int>(value); };
  return {.recipe = &tiles_recipe(),
          .type = p.type,
          .access = access_of(queue, p),
          .constants = {static_cast<int>(p.fold), small(p.down.taps), small(p.across.taps),
                        small(p.down.stride), small(p.across.stride), small(p.down.padding),
                        small(p.across.padding), small(dilation_of(p)),
                        overhangs(p.down) || overhangs(p.across), policy.layout, policy.channels,
                        policy.rows, policy.columns, policy.group_size}};
}

bool suits_tiles(const Windowing& p) {
  if (p.pass != WindowPass::forward || p.type == Type::f64 || p.indices.handle) return false;
  if (p.fold == WindowFold::max && dilation_of(p) > 1) return false;
  return p.group_inputs == 1 && p.group_outputs == 1 && is_small(p.down, dilation_of(p)) &&
         is_small(p.across, dilation_of(p)) && is_short(p.x, p, p.down.inputs, p.across.inputs) &&
         is_short(p.y, p, p.down.outputs, p.across.outputs) && p.groups < (1 << 24);
}

TilePolicy choose_tile_policy(const GpuQueue& queue, const Windowing& p) {
  TilePolicy policy =
      p.x.column == 1 && p.y.column == 1 ? planar_tile(queue, p) : interleaved_tile(queue, p);
  policy.group_size = group_size_on(queue, 128);
  policy.rows = fitted(policy.rows, p.down.outputs);
  policy.columns = fitted(policy.columns, p.across.outputs);
  while (registers_of(p, policy) > most_registers) {
    int& halved = policy.channels * size_of(p.type) > 4 ? policy.channels
                  : policy.rows > policy.columns        ? policy.rows
                                                        : policy.columns;
    halved /= 2;
  }
  return policy;
}

}  // namespace

bool try_tiles(GpuQueue& queue, const Windowing& p) {
  if (!suits_tiles(p)) return false;
  const TilePolicy policy = choose_tile_policy(queue, p);
  const Index bundles = p.groups / policy.channels;
  const Index tiles_down = divide_up(p.down.outputs, policy.rows);
  const Index tiles_across = divide_up(p.across.outputs, policy.columns);
  const Index tiles = p.images * bundles * tiles_down * tiles_across;
  if (tiles > INT32_MAX) return false;

  const Kernels& kernels = queue.kernels(variant_of(queue, p, policy));
  const TileArguments arguments{.x = short_place_of(p.x, p.type),
                                .y = short_place_of(p.y, p.type),
                                .bundles = divisor_of(bundles),
                                .tiles_down = divisor_of(tiles_down),
                                .tiles_across = divisor_of(tiles_across),
                                .tiles = static_cast<unsigned>(tiles),
                                .input_rows = static_cast<int>(p.down.inputs),
                                .input_columns = static_cast<int>(p.across.inputs),
                                .output_rows = static_cast<int>(p.down.outputs),
                                .output_columns = static_cast<int>(p.across.outputs),
                                .counts_padding = p.counts_padding ? 1 : 0,
                                .unused = 0};
  void* filters = nullptr;
  if (p.fold == WindowFold::weighted_sum) {
    const Index size = bundles * round_up((p.down.taps * p.across.taps + 1) * policy.channels, 4);
    filters = queue.scratch(size * size_of(Type::f32));
    queue.launch(kernels[1], {divide_up(size, policy.group_size), policy.group_size},
                 place_of(p.weights, p.type), place_of(p.bias, p.type), arguments.bundles,
                 p.weights.handle, p.bias.handle, filters);
  }
  queue.launch(kernels[0],
               {divide_up(tiles, policy.group_size), policy.group_size, filters != nullptr},
               arguments, p.x.handle, filters, p.y.handle);
  return true;
}

}  // namespace headrace::gpu::window
