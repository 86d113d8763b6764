#include "gpu/window/tiles.hpp"

#include <algorithm>

#include "core/index_math.hpp"
#include "gpu/window/arguments.hpp"
#include "gpu/window/tile_plan.hpp"

namespace headrace::gpu::window {
namespace {

using namespace detail;

const Recipe& new_tiles_recipe(std::string_view memory, std::string_view kernel) {
  return *new Recipe{
      .files = {"common/local_words.h", "window/arguments.h", "window/fold.h", memory,
                "window/patches.h", "window/tile_passes.h", "window/bundles.h", kernel},
      .kernels = {"compute_tiles"},
      .constants = {"FOLD",
                    "IS_FORWARD",
                    "WRITES_IMAGES",
                    "WRITES_INDICES",
                    "SUMS_WEIGHTS",
                    "HAS_ONE_DIVISOR",
                    "IS_INTERLEAVED",
                    "COLUMN_STEP",
                    "CHANNELS",
                    "X_RUN",
                    "Y_RUN",
                    "GROUP_SIZE",
                    "X_BYTES",
                    "Y_BYTES",
                    "WRITTEN_BYTES",
                    "OCCUPANCY",
                    "X_WIDTH",
                    "Y_WIDTH",
                    "TAPS_DOWN",
                    "STRIDE_DOWN",
                    "PADDING_DOWN",
                    "DILATION_DOWN",
                    "ROWS",
                    "X_ABOVE",
                    "X_ROWS",
                    "Y_ABOVE",
                    "Y_ROWS",
                    "TAPS_ACROSS",
                    "STRIDE_ACROSS",
                    "PADDING_ACROSS",
                    "DILATION_ACROSS",
                    "COLUMNS",
                    "X_LEFT",
                    "X_COLUMNS",
                    "Y_LEFT",
                    "Y_COLUMNS"}};
}

const Recipe& tiles_recipe(bool is_staged) {
  static const Recipe& plain = new_tiles_recipe("window/in_global.h", "window/tiles.cl");
  static const Recipe& staged = new_tiles_recipe("window/in_local.h", "window/staged_tiles.cl");
  return is_staged ? staged : plain;
}

const Recipe& partials_recipe() {
  static const Recipe& recipe =
      *new Recipe{.files = {"window/arguments.h", "window/fold.h", "window/add_partials.cl"},
                  .kernels = {"add_partials"},
                  .constants = {"GROUP_SIZE"}};
  return recipe;
}

/// Whether an average divides every window by its count of taps.
bool has_one_divisor(const Sweep& sweep, bool counts_padding) {
  return (counts_padding || sweep.padding == 0) &&
         (sweep.outputs - 1) * sweep.stride + sweep.taps <= sweep.inputs + 2 * sweep.padding;
}

Variant variant_of(const GpuQueue& queue, const Windowing& p, const TiledPass& pass,
                   const TilePlan& plan) {
  Variant variant{.recipe = &tiles_recipe(plan.is_staged),
                  .type = p.type,
                  .access = {.policies = queue.policies_for(
                                 std::array{p.weights.policy, pass.x.policy, pass.y.policy,
                                            p.bias.policy, pass.written.policy})}};
  const bool has_whole_rows = plan.is_staged && plan.across.tiles == 1;
  std::size_t count = 0;
  const auto add = [&](auto... values) {
    ((variant.constants.at(count++) = static_cast<int>(values)), ...);
  };
  add(p.fold, pass.is_forward, pass.written.handle != nullptr, pass.indices.handle != nullptr,
      pass.weights_gradient.handle != nullptr,
      p.fold == WindowFold::average && has_one_divisor(p.down, p.counts_padding) &&
          has_one_divisor(p.across, p.counts_padding),
      plan.is_interleaved, plan.column_step, plan.channels, plan.x_run, plan.y_run, plan.group_size,
      plan.buffer_bytes[0], plan.buffer_bytes[1], plan.buffer_bytes[2], plan.occupancy,
      has_whole_rows ? p.across.inputs : 0, has_whole_rows ? p.across.outputs : 0);
  for (const auto& [sweep, side] : {std::pair{p.down, plan.down}, {p.across, plan.across}}) {
    add(sweep.taps, sweep.stride, sweep.padding, sweep.dilation, side.length, side.x.before,
        side.x.count, side.y.before, side.y.count);
  }
  return variant;
}

Divisor divisor_of(Index value) {
  const Index shift = log2_floor(power_of_two_above(value));
  return {static_cast<unsigned>(value),
          static_cast<unsigned>(divide_up(Index{1} << (31 + shift), value)),
          static_cast<unsigned>(shift)};
}

PlanePlace plane_place_of(const Windowing& p, const Images& images, bool is_y, Type type) {
  const ImagePlace place = place_of(images, type);
  const Index rows = is_y ? p.down.outputs : p.down.inputs;
  const Index columns = is_y ? p.across.outputs : p.across.inputs;
  return {.offset = place.offset,
          .image = place.image,
          .channel = place.channel,
          .bytes = (p.images - 1) * place.image + (p.groups - 1) * place.channel +
                   (rows - 1) * place.row + (columns - 1) * place.column + size_of(type),
          .row = static_cast<int>(place.row),
          .column = static_cast<int>(place.column),
          .rows = static_cast<int>(rows),
          .columns = static_cast<int>(columns)};
}

/// More steps spread the cost of a thread's filters, and fewer shorten the tail of the last wave.
Index steps_for(const GpuQueue& queue, const Windowing& p, const TilePlan& plan, Index blocks,
                Index rounds) {
  if (p.fold != WindowFold::weighted_sum) return 1;
  const Index units = std::max<Index>(queue.device().info().compute_units, 1);
  const Index steps = std::clamp<Index>(blocks * rounds / (8 * units), 1, plan.steps);
  // Each slice of a weight gradient leaves partial sums.
  return TiledPass{p}.weights_gradient.handle ? std::max(steps, rounds / 4096) : steps;
}

void add_partials(GpuQueue& queue, const Windowing& p, const Images& weights, void* partials,
                  Index slices) {
  const int group_size = group_size_on(queue, 256);
  const Index count = p.groups * p.down.taps * p.across.taps;
  const Index width = std::max<Index>(group_size / power_of_two_above(divide_up(slices, 8)),
                                      std::min(group_size, 4));
  const Kernels& kernels =
      queue.kernels({.recipe = &partials_recipe(),
                     .type = p.type,
                     .access = {.policies = queue.policies_for(std::array{weights.policy})},
                     .constants = {group_size}});
  queue.launch(kernels[0], {divide_up(count, width), group_size, true}, place_of(weights, p.type),
               count, static_cast<int>(slices), static_cast<int>(width),
               static_cast<int>(p.down.taps), static_cast<int>(p.across.taps), partials,
               weights.handle);
}

bool launch_tiles(GpuQueue& queue, const Windowing& p, const TilePlan& plan) {
  const TiledPass pass{p};
  const bool sums_weights = pass.weights_gradient.handle != nullptr;
  const Index all_bundles = p.groups / plan.channels;
  const Index blocks = divide_up(all_bundles, plan.bundles);
  const Index items_down = divide_up(plan.down.tiles, plan.down.box);
  const Index items_across = divide_up(plan.across.tiles, plan.across.box);
  const Index items = p.images * items_down * items_across;
  const Index rounds = plan.is_staged ? items : divide_up(items, plan.members);
  if (items >= (1 << 30) || blocks * rounds > INT32_MAX) return false;
  const Index slices = divide_up(rounds, steps_for(queue, p, plan, blocks, rounds));

  const TileArguments arguments{
      .x = plane_place_of(p, pass.x, false, p.type),
      .y = plane_place_of(p, pass.y, true, p.type),
      .written = plane_place_of(p, pass.written, pass.is_forward, p.type),
      .indices = plane_place_of(p, pass.indices, true, Type::i64),
      .weights = place_of(p.weights, p.type),
      .bias = place_of(p.bias, p.type),
      .blocks = divisor_of(blocks),
      .neighbours = divisor_of(plan.is_interleaved ? plan.bundles : plan.members),
      .items_down = divisor_of(items_down),
      .items_across = divisor_of(items_across),
      .box_across = divisor_of(plan.across.box),
      .box_down = static_cast<int>(plan.down.box),
      .bundles = static_cast<int>(plan.bundles),
      .members = static_cast<int>(plan.members),
      .all_bundles = static_cast<int>(all_bundles),
      .items = static_cast<unsigned>(items),
      .steps = static_cast<int>(divide_up(rounds, slices)),
      .counts_padding = p.counts_padding ? 1 : 0};
  void* const extra =
      sums_weights
          ? queue.scratch(slices * p.groups * p.down.taps * p.across.taps * size_of(Type::f32))
          : pass.indices.handle;
  queue.launch(queue.kernels(variant_of(queue, p, pass, plan))[0],
               {blocks * slices, plan.group_size, true}, arguments, pass.x.handle, pass.y.handle,
               p.weights.handle, p.bias.handle, pass.written.handle, extra);
  if (sums_weights) add_partials(queue, p, pass.weights_gradient, extra, slices);
  return true;
}

}  // namespace

bool try_tiles(GpuQueue& queue, const Windowing& windowing) {
  Windowing p = with_planes_as(true, windowing);
  std::optional<TilePlan> plan = plan_tiles(queue, p);
  if (!plan) return false;
  if (!plan->is_staged && !plan->is_interleaved) {
    // A group's tiles run on from image to image, so no thread is left over at a plane's end.
    p = with_planes_as(false, p);
    plan->members =
        std::min<Index>(plan->group_size, p.images * plan->down.tiles * plan->across.tiles);
    plan->bundles = plan->group_size / plan->members;
  }
  return launch_tiles(queue, p, *plan);
}

}  // namespace headrace::gpu::window
