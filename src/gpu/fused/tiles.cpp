#include "gpu/fused/tiles.hpp"

#include <algorithm>

#include "core/index_math.hpp"
#include "gpu/fused/printer.hpp"
#include "gpu/fused/reduce.hpp"
#include "gpu/fused/tiling.hpp"

namespace headrace::gpu {
namespace {

using namespace detail;

/// Slices up to this long are unrolled whole.
constexpr Index max_compiled_length = 8;

/// With more, an H100 holds too few groups to hide their barriers. With fewer, rows are shorter,
/// and finding the tile is a larger share of the instructions.
constexpr Index read_tile_bytes = 28 << 10;
constexpr Index copied_tile_bytes = 36 << 10;  // with an output

constexpr int usual_group_size = 256;

/// What a tile may lose to short rows, for the sake of holding whole lines.
constexpr double usual_waste = 0.22;

/// Small work gets small tiles, so that it fills the device.
Index tile_bytes(const GpuQueue& queue, const Walk& walk, Index wanted, Index reserved = 0) {
  double bytes = 0;
  for (int k = 0; k < std::ssize(walk.program().operands); ++k) bytes += walk.bytes_of(k);
  const DeviceInfo& info = queue.device().info();
  const double filling = std::max(bytes / (4 * static_cast<double>(info.compute_units)), 4096.0);
  const Index room = std::min(wanted, info.shared_memory_bytes) - round_up(reserved, 2048);
  return static_cast<Index>(std::min(filling, static_cast<double>(room)));
}

/// How many points a thread computes together. Long expressions get fewer.
int points_together(int cost, int most) {
  return static_cast<int>(power_of_two_below(std::clamp(128 / std::max(cost, 1), 1, most)));
}

SliceSchedule schedule_for(Index lines, Index sharers, Index parts) {
  SliceSchedule schedule{};
  schedule.lines = static_cast<int>(lines);
  schedule.lines_reciprocal = reciprocal_of(lines);
  schedule.sharers = static_cast<int>(sharers);
  schedule.parts = static_cast<int>(parts);
  schedule.parts_reciprocal = reciprocal_of(parts);
  return schedule;
}

/// Gives a tile the whole of the axes that are folded or scanned if its rows can still be long.
/// Otherwise it has at most `most_lines` points along the others.
void choose_tile(Tiling& tiling, unsigned walked, Index most_lines, double most_waste) {
  if (tiling.start_with(walked)) {
    tiling.grow();
    if (tiling.waste() < most_waste) return;
  }
  tiling.start_with(0);
  tiling.grow(~walked, most_lines);
}

void set_splits(const GpuQueue& queue, SliceSchedule& schedule, Index blocks, Index steps,
                Index wanted, int group_size) {
  schedule.steps = steps;
  schedule.split_length = static_cast<unsigned>(divide_up(steps, wanted));
  const Index splits = divide_up(steps, schedule.split_length);
  queue.check({blocks * splits, group_size});
  schedule.blocks = static_cast<unsigned>(blocks);
  schedule.splits = static_cast<unsigned>(splits);
}

/// The tile's longest, unless along another several more operands stay still, and are read less
/// often.
int axis_to_map_along(const Walk& walk, const Tiling& tiling) {
  const auto still = [&](int axis) {
    return std::count(walk.axis(axis).strides.begin(),
                      walk.axis(axis).strides.begin() + walk.program().inputs, 0);
  };
  int along = tiling.longest_side();
  for (int axis = 0; axis < walk.rank(); ++axis) {
    if (tiling.side(axis) >= 16 && still(axis) > still(along) + 1) along = axis;
  }
  return along;
}

int least_conflicting_shift(const Tiling& tiling, int along) {
  int best = 0;
  int least = tiling.conflicts(along, 0);
  for (int shift = 1; shift <= 5 && 8 << shift <= tiling.side(along); ++shift) {
    const int conflicts = tiling.conflicts(along, shift);
    if (conflicts < least) best = shift;
    least = std::min(least, conflicts);
  }
  return best;
}

}  // namespace

bool map_in_tiles(GpuQueue& queue, const Mapping& mapping) {
  static const FusedRecipe& recipe = tile_recipe({"fused/tile_map.cl"}, {"map_tiles"}, {"FASTEST"});
  const ir::Program& program = *mapping.bound.program;
  Walk walk{queue, mapping.bound, CachePolicy::standard};
  walk.add(mapping.space);
  const int group_size = group_size_on(queue, usual_group_size);
  Tiling tiling{walk, static_cast<int>(program.operands.size()),
                tile_bytes(queue, walk, copied_tile_bytes)};
  if (!tiling.copies_large_operands()) return false;
  tiling.grow();
  tiling.add_halo(~0U);

  const int along = axis_to_map_along(walk, tiling);
  const Index length = tiling.side(along);
  const Index lines = tiling.points() / length;
  const int near_shift = least_conflicting_shift(tiling, along);
  const Index near = Index{1} << near_shift;
  const Index parts =
      near * std::clamp<Index>(group_size / (lines * near), 1, divide_up(length, near));
  SliceSchedule schedule = schedule_for(lines, parts, parts);
  schedule.near_shift = near_shift;
  const driver::Grid grid{tiling.tiles(), group_size, true};
  const int most = std::clamp(16 / words_read(program, walk.axis(along)), 1, 4);
  const Kernels& kernels =
      tiling.kernels(recipe,
                     {group_size, along, 0, points_together(cost_of(program.finish), most),
                      program.inputs > 2 ? 1024 : 1536},
                     {tiling.tightest_axis()});
  walk.launch(kernels[0], grid, schedule);
  return true;
}

bool reduce_in_tiles(GpuQueue& queue, const Reduction& reduction, bool across) {
  static const FusedRecipe& recipe = tile_recipe(
      {"fused/exchange.h", "fused/fold.h", "fused/tile_reduce.cl"},
      {"fold_tiles", "fold_tile_splits"}, {"IN_RUNS", "KEPT_RANK", "ALONE", "ONE_SLICE"});
  const ir::Program& program = *reduction.bound.program;
  Walk walk{queue, reduction.bound, CachePolicy::standard};
  walk.add(reduction.kept);
  walk.add(reduction.folded);
  const unsigned folded = ~0U << reduction.kept.rank;
  const int group_size = group_size_on(queue, usual_group_size);
  const Index state_bytes = Index{4} * state_words(program);
  if (walk.rank() > Tiling::max_axes || reduction.folded.size() < 2) return false;
  Tiling tiling{walk, program.term_inputs, tile_bytes(queue, walk, read_tile_bytes)};
  if (!tiling.copies_large_operands()) return false;
  if (across && reduction.kept.axes[0].extent >= 32) tiling.omit_padding();
  // A second launch costs a small reduction more than short rows do.
  const bool is_small = reduction.kept.size() * reduction.folded.size() < 1 << 25;
  choose_tile(tiling, folded, group_size, is_small && !across ? 2 * usual_waste : usual_waste);

  const int along = tiling.longest_side(folded);
  const Index length = tiling.side(along);
  const Index outputs = tiling.points(~folded);
  const Index lines = tiling.points(folded) / length;  // of each output
  const Index steps = tiling.tiles(folded);
  const Index threads = std::max<Index>(group_size / outputs, 1);
  const Index parts =
      std::max(std::min(threads / lines, length / 4), divide_up(length, longest_run(program)));
  const Index sharers = divide_up(lines * parts, divide_up(lines * parts, threads));
  SliceSchedule schedule = schedule_for(outputs, sharers, parts);
  schedule.slices = static_cast<int>(lines * parts);
  // Where memory runs along the lines, their sharers are neighbours.
  if (!across) schedule.near_shift = std::countr_zero(static_cast<unsigned>(sharers));

  const Index blocks = tiling.tiles(~folded);
  const Index units = queue.device().info().compute_units;
  // Groups with few steps shorten the tail of the last wave, but splitting takes a second launch.
  const Index filling = divide_up(steps * blocks, 5 * units);
  const Index most_steps =
      std::max(std::min<Index>(filling, blocks < 32 * units ? 4 : 32), steps >> 16);
  set_splits(queue, schedule, blocks, steps,
             steps <= 2 * most_steps ? 1 : divide_up(steps, most_steps), group_size);
  schedule.finish_shift = finish_shift_for(group_size, schedule.splits);

  const bool is_fixed = parts == 1 && length <= max_compiled_length &&
                        tiling.tiles(1U << along) * length == walk.axis(along).extent;
  const bool in_runs = folds_in_runs(reduction);
  const Kernels& kernels = tiling.kernels(
      recipe,
      {group_size, along, is_fixed ? static_cast<int>(length) : 0,
       points_together(cost_of_term(program, in_runs), 8),
       state_bytes > 16 || program.term_inputs > 3 ? 1024 : 1280, group_size * state_bytes},
      {in_runs, reduction.kept.rank, steps == 1 && sharers == 1, sharers == lines * parts});
  const Index states = schedule.splits > 1 ? schedule.splits * blocks * outputs : 0;
  void* const scratch = states > 0 ? queue.scratch(states * state_bytes) : nullptr;
  walk.launch(kernels[0], {blocks * schedule.splits, group_size, true}, schedule, scratch);
  if (states > 0) {
    walk.launch(kernels[1],
                {divide_up(blocks * outputs, Index{1} << schedule.finish_shift), group_size, true},
                schedule, scratch);
  }
  return true;
}

bool scan_in_tiles(GpuQueue& queue, const Scanning& scanning, bool across) {
  static const FusedRecipe& recipe =
      tile_recipe({"fused/exchange.h", "fused/tile_scan.cl"}, {"scan_tiles"},
                  {"ALONE", "SHARED", "SPLIT", "EXCLUSIVE"});
  const ir::Program& program = *scanning.bound.program;
  Walk walk{queue, scanning.bound, CachePolicy::standard};
  walk.add(scanning.along);
  walk.add(scanning.lines);
  const Index state_bytes = Index{4} * state_words(program);
  const int group_size = group_size_on(
      queue,
      static_cast<int>(std::min<Index>(usual_group_size, power_of_two_below(4096 / state_bytes))));
  const Index units = queue.device().info().compute_units;
  Tiling tiling{walk, static_cast<int>(program.operands.size()),
                tile_bytes(queue, walk, copied_tile_bytes, 2 * group_size * state_bytes)};
  if (!tiling.copies_large_operands()) return false;
  if (across && scanning.lines.axes[0].extent >= 32) tiling.omit_padding();
  const Index filling = power_of_two_below(std::max<Index>(scanning.lines.size() / (3 * units), 1));
  const Index size = size_of(program.operands[program.inputs].type);
  // Narrow blocks of lines fill the device in one pass, but their rows must not be too short.
  const Index most_lines = filling * size < (size < 4 ? 256 : 128) ? 512 / size : filling;
  choose_tile(tiling, 1, std::min<Index>(most_lines, group_size), usual_waste);
  tiling.add_halo(~1U);

  const Index length = tiling.side(0);
  const Index lines = tiling.points(~1U);
  const Index steps = tiling.tiles(1);
  const Index threads = std::clamp<Index>(group_size / lines, 1, divide_up(length, 8));
  // Slices of an odd length start in different banks.
  const Index each = threads == 1 ? length : divide_up(length, threads) | 1;
  const Index sharers = divide_up(length, each);
  SliceSchedule schedule = schedule_for(lines, sharers, each);
  const Index blocks = tiling.tiles(~1U);
  set_splits(queue, schedule, blocks, steps,
             steps > 4 && blocks < 2 * units ? 5 * units / blocks : 1, group_size);

  const bool is_alone = steps == 1 && sharers == 1;
  const int cost = cost_of(program.term) + 2 * cost_of(program.combine) + cost_of(program.finish);
  const int fixed =
      is_alone && length <= max_compiled_length && cost <= 64 ? static_cast<int>(length) : 0;
  const Kernels& kernels =
      tiling.kernels(recipe,
                     {group_size, 0, fixed, fixed > 0 ? fixed : points_together(cost, 4),
                      state_bytes > 8 || program.inputs > 2 ? 1024 : 1280},
                     {is_alone, sharers > 1, schedule.splits > 1, scanning.exclusive});
  const driver::Grid grid{blocks * schedule.splits, group_size, true};
  void* scratch = nullptr;
  if (schedule.splits > 1) {
    scratch = queue.scratch(grid.groups * lines * state_bytes);
    schedule.only_totals = 1;
    walk.launch(kernels[0], grid, schedule, scratch);
    schedule.only_totals = 0;
  }
  walk.launch(kernels[0], grid, schedule, scratch);
  return true;
}

}  // namespace headrace::gpu
