#include "gpu/convolution/product.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>

#include "core/index_math.hpp"
#include "gpu/level2/arguments.hpp"
#include "gpu/matmul/tile_shape.hpp"

namespace headrace::gpu::convolution {
namespace {

using detail::divide_up;

// Few sizes, so that a model needs few programs.
constexpr std::array f32_sizes{
    TileSize{{128, 64}, {8, 8}, 16, 3}, TileSize{{64, 64}, {8, 4}, 16, 5},
    TileSize{{32, 128}, {8, 4}, 16, 5}, TileSize{{16, 128}, {4, 4}, 16, 8},
    TileSize{{8, 128}, {4, 2}, 16, 8},  TileSize{{32, 32}, {4, 8}, 32, 5}};
constexpr std::array f64_sizes{TileSize{{64, 64}, {4, 8}, 8, 3}, TileSize{{16, 128}, {4, 4}, 8, 4},
                               TileSize{{32, 32}, {4, 4}, 16, 4}};
constexpr std::array warp_sizes{
    TileSize{{128, 128}, {8, 16}, 32, 3}, TileSize{{64, 128}, {8, 8}, 32, 3},
    TileSize{{32, 128}, {4, 8}, 32, 4}, TileSize{{32, 32}, {4, 8}, 64, 4}};

constexpr Index most_partial_bytes = 64 << 20;

const Recipe& product_recipe(std::vector<std::string_view> sums) {
  sums.insert(sums.begin(), {"common/division.h", "convolution/indices.h",
                             "convolution/arguments.h", "convolution/digits.h", "matmul/shares.h"});
  sums.insert(sums.end(), {"convolution/gather.h", "convolution/product.cl"});
  // clang-format off
  return *new Recipe{std::move(sums), {"multiply_windows", "add_splits"},
      {"GROUP_SIZE", "OCCUPANCY", "DEPTH", "STEP", "SLICES", "IS_SYMMETRIC", "LOCAL_BYTES", "STORES_DOWN", "ROUND_ROWS",
       "READS_DEPTH_A", "ALONG_DEPTH_A", "WIDTH_A", "LINES_A", "HELD_A", "START_A", "PITCH_A", "MEMBER_PITCH_A",
       "READS_DEPTH_B", "ALONG_DEPTH_B", "WIDTH_B", "LINES_B", "HELD_B", "START_B", "PITCH_B", "MEMBER_PITCH_B"}};
  // clang-format on
}

/// What a vector's length must divide, if it runs along these digits of one array.
Index run_along(const Digits& digits, Index Move::* array, bool has_bounds) {
  Index run = 1;
  Index strides = 0;
  bool has_ended = false;
  for (int k = 0; k < 3; ++k) {
    const Move& move = digits.moves[k];
    if (digits.extents[k] == 1) continue;
    has_ended |= move.*array != run || (has_bounds && (move.down | move.across) != 0);
    if (has_ended) {
      strides |= move.*array;
    } else {
      run *= digits.extents[k];
    }
  }
  return run | strides;
}

/// The same, if it runs across them.
Index run_across(const Digits& digits, Index Move::* array) {
  Index strides = 0;
  for (int k = 0; k < 3; ++k) strides |= digits.extents[k] > 1 ? digits.moves[k].*array : 0;
  return strides;
}

/// The most elements, up to 16 bytes, that divide `runs` and keep every member aligned.
int vector_width(const GpuQueue& queue, const Product& p, void* handle, const RowPlace& place,
                 Index runs) {
  const Index size = size_of(p.type);
  runs |= p.members > 1 ? place.member : 0;
  Index width = 16 / size;
  while (width > 1 && !is_aligned(queue, {handle, place.offset, runs * size}, width * size))
    width /= 2;
  return static_cast<int>(width);
}

/// The strides of an array that the origins of the phases are made of.
Index phase_strides(const Product& p, Index Phasing::* array) {
  Index strides = 0;
  for (const Phasing& each : p.directions) strides |= p.phases > 1 ? each.*array : 0;
  return strides;
}

Index tiles_of(const Product& p, const TileSize& size) {
  return p.members * p.phases * divide_up(p.rows, size.lines[0]) *
         divide_up(count_of(p.columns), size.lines[1]);
}

}  // namespace

std::array<TileLoads, 2> loads_of(const GpuQueue& queue, const Product& p, Index row_padding) {
  std::array<TileLoads, 2> sides{};
  const Phase& first = p.first_phase;
  const bool factor_reads_depth = factor_runs_along_terms(p);
  const Index rows = p.factor.row == 1 ? detail::round_up(p.rows, row_padding) : 1;
  const Index factor_runs = factor_reads_depth
                                ? run_along(p.terms, &Move::other, false) | p.factor.row
                                : rows | run_across(p.terms, &Move::other);
  sides[0] = {factor_reads_depth,
              vector_width(queue, p, p.factor_handle, p.factor,
                           factor_runs | first.factor | phase_strides(p, &Phasing::weight_stride))};

  const bool reads_depth = windows_run_along_terms(p);
  const Index windows_runs = run_along(reads_depth ? p.terms : p.columns, &Move::windows, true) |
                             run_across(reads_depth ? p.columns : p.terms, &Move::windows);
  sides[1] = {reads_depth, vector_width(queue, p, p.windows_handle, p.windows,
                                        windows_runs | first.origin.windows |
                                            phase_strides(p, &Phasing::y_stride))};
  // Only the channels are whole in every phase.
  if (p.phases > 1) {
    const auto channels = static_cast<int>(std::gcd<Index>(p.terms.extents[0], 16));
    if (factor_reads_depth) sides[0].width = std::min(sides[0].width, channels);
    sides[1].width = reads_depth ? std::min(sides[1].width, channels) : 1;
  }
  return sides;
}

bool sums_by_warps(const GpuQueue& queue, Type type) {
  return size_of(type) == 2 && nvidia_generation(queue.device()) >= 8;
}

ProductPlan::ProductPlan(const GpuQueue& queue, const Product& p, Index row_padding)
    : sums_by_warps_{sums_by_warps(queue, p.type)},
      value_bytes_{static_cast<int>(size_of(compute_type(p.type)))},
      sides_{loads_of(queue, p, row_padding)},
      stores_down_{result_runs_down(p)} {
  const Index result_runs =
      stores_down_ ? (p.result.row == 1 ? p.rows : 1) | run_across(p.columns, &Move::other)
                   : (p.phases > 1 ? 1 : run_along(p.columns, &Move::other, false)) | p.result.row;
  stores_vectors_ = vector_width(queue, p, p.result_handle, p.result,
                                 result_runs | p.first_phase.origin.other |
                                     phase_strides(p, &Phasing::x_stride)) >= 16 / value_bytes_;
  choose_tiles(queue, p);
}

/// An estimate of a compute unit's cycles, fitted to an H100. A step's are counted for one thread.
double ProductPlan::cycles_for(const DeviceInfo& info, const Product& p, const TileSize& size,
                               Index splits) const {
  const double sums = static_cast<double>(size.lines[0] * size.lines[1]) / group_size;
  const double element_bytes = static_cast<double>(size_of(p.type));
  double step = sums * size.depth * (sums_by_warps_ ? 0.07 : value_bytes_ / 4.0);
  for (int side = 0; side < 2; ++side) {
    const double elements = static_cast<double>(size.lines[side] * size.depth) / group_size;
    step += elements * (9.0 / sides_[side].width + 3 * element_bytes);
  }
  // Most phases have fewer taps than the first.
  const double terms = static_cast<double>(count_of(p.terms)) * (p.phases > 1 ? 0.6 : 1);
  const double steps = std::ceil(terms / static_cast<double>(size.depth * splits));
  const auto groups =
      static_cast<double>(divide_up(tiles_of(p, size) * splits, info.compute_units));
  const double latencies = std::ceil(groups / size.occupancy) * (110 * steps + 1200);
  return groups * (steps * step + 15 * sums) + latencies +
         (splits > 1 ? 4000 + 35 * groups * sums : 0);
}

void ProductPlan::choose_tiles(const GpuQueue& queue, const Product& p) {
  const DeviceInfo& info = queue.device().info();
  std::span<const TileSize> sizes = f32_sizes;
  if (value_bytes_ == 8) sizes = f64_sizes;
  if (sums_by_warps_) sizes = warp_sizes;
  double least = INFINITY;
  for (TileSize size : sizes) {
    // The estimate leaves out that thin tiles wait for their loads.
    if (size.lines[0] < std::min<Index>(p.rows, 32)) continue;
    // The registers that fetch single elements leave room for fewer groups.
    if (sums_by_warps_ && size.lines[0] == 128 && std::min(sides_[0].width, sides_[1].width) == 1)
      --size.occupancy;
    const Index tiles = tiles_of(p, size);
    const Index most =
        std::min(divide_up(count_of(p.terms), 2 * size.depth),
                 most_partial_bytes / (tiles * size.lines[0] * size.lines[1] * value_bytes_));
    // Each count of splits fills the compute units with a whole number of groups.
    Index splits = 0;
    for (Index groups = 0; groups <= 3 * size.occupancy && (splits == 0 || splits < most);
         ++groups) {
      const Index next = std::max<Index>(std::min(groups * info.compute_units / tiles, most), 1);
      if (std::exchange(splits, next) == next) continue;
      const double cycles = cycles_for(info, p, size, splits);
      if (cycles >= least) continue;
      least = cycles;
      size_ = size;
      tiles_ = tiles;
      splits_ = splits;
    }
  }
}

Index ProductPlan::partial_bytes() const {
  return splits_ == 1 ? 0 : splits_ * tiles_ * size_.lines[0] * size_.lines[1] * value_bytes_;
}

Variant ProductPlan::variant_of(const GpuQueue& queue, const Product& p) const {
  static const Recipe& by_threads = product_recipe({"matmul/thread_sums.h"});
  static const Recipe& by_warps =
      product_recipe({"matmul/warp_shares.h", "matmul/narrow_warp_sums.h"});
  const auto [rows, columns] = size_.lines;
  const int tile_bytes = sums_by_warps_ ? 2 : value_bytes_;  // of one value
  const int vector = 16 / tile_bytes;
  const int slices = group_size / (rows / size_.held[0] * columns / size_.held[1]);

  // A pitch of an odd number of vectors puts neighbouring runs in different banks.
  std::array<int, 2> along_depth{};
  std::array<int, 2> pitches{};
  std::array<int, 2> sizes{};
  for (int side = 0; side < 2; ++side) {
    const int lines = size_.lines[side];
    // Runs along the terms are turned as they are loaded, which saves registers and their bank
    // conflicts. Only a tile that is sliced, and so has little arithmetic, gains by not turning
    // them.
    along_depth[side] =
        sides_[side].reads_depth && (sums_by_warps_ || (slices > 1 && sides_[side].width > 1));
    pitches[side] = (along_depth[side] ? size_.depth : lines) + vector;
    sizes[side] = pitches[side] * (along_depth[side] ? lines : size_.depth);
  }
  const int stage = sizes[0] + sizes[1];

  const auto round_bytes = [&](int own) {
    return slices * (own * columns * value_bytes_ + 16 * (stores_down_ ? columns : own));
  };
  int round_rows = rows;
  while (round_bytes(round_rows) > std::max(2 * stage * tile_bytes, 20 << 10)) round_rows /= 2;
  const int local_bytes = std::max(2 * stage * tile_bytes, round_bytes(round_rows));
  // clang-format off
  return {.recipe = sums_by_warps_ ? &by_warps : &by_threads,
          .type = p.type,
          .access = {.short_coordinates = has_short_coordinates(p),
                     .policies = queue.policies_for(std::array{p.result_policy})},
          .constants = {group_size, size_.occupancy, size_.depth, sums_by_warps_ ? 16 : vector, slices, 0, local_bytes, stores_down_, round_rows,
                        sides_[0].reads_depth, along_depth[0], sides_[0].width, rows, size_.held[0], 0, pitches[0], stage,
                        sides_[1].reads_depth, along_depth[1], sides_[1].width, columns, size_.held[1], sizes[0], pitches[1], stage}};
  // clang-format on
}

void ProductPlan::launch(GpuQueue& queue, const Product& p, detail::Address partials) const {
  const Kernels& kernels = queue.kernels(variant_of(queue, p));
  const TileGrid grid{
      .row_tiles = radix_of(divide_up(p.rows, size_.lines[0])),
      .phases = radix_of(p.phases),
      .column_tiles = radix_of(divide_up(count_of(p.columns), size_.lines[1])),
      .members = radix_of(p.members),
      .splits = splits_,
      .column_digits = {radix_of(p.columns.extents[0]), radix_of(p.columns.extents[1])},
      .term_digits = {radix_of(p.terms.extents[0]), radix_of(p.terms.extents[1])},
      .fewer_taps = radix_of(p.terms.extents[1] - 1),
      .stores_vectors = stores_vectors_ ? 1 : 0,
      .partials = partials.offset};
  const WindowProduct& numbers = p;
  queue.launch(kernels[0], {tiles_ * splits_, group_size, true}, numbers, grid, p.factor_handle,
               p.windows_handle, p.bias_handle, p.result_handle, partials.handle);
  if (splits_ == 1) return;

  // Few sums get several threads each.
  const Index sums = tiles_ * size_.lines[0] * size_.lines[1];
  const Index in_group = std::clamp<Index>(
      std::max(sums / (8 * queue.device().info().compute_units), 4 * group_size / splits_), 8,
      group_size);
  const auto shift = static_cast<int>(detail::log2_floor(in_group));
  queue.launch(kernels[1], {sums >> shift, group_size, true}, numbers, grid, shift, p.result_handle,
               partials.handle);
}

}  // namespace headrace::gpu::convolution
