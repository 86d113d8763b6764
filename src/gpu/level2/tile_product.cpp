#include "gpu/level2/tile_product.hpp"

#include <algorithm>
#include <cmath>

#include "gpu/level2/arguments.hpp"
#include "problems/tiling.hpp"

namespace headrace::gpu {
namespace {

using namespace detail;

const Recipe& tile_product_recipe() {
  static const Recipe& recipe =
      level2_recipe({"level2/product/tile_product.cl"}, {"sum_tiles", "add_partials"},
                    {"ROW_SUMS", "COLUMN_SUMS", "WARPS_DOWN", "WARPS_ACROSS", "ROWS_PER_LANE",
                     "COLUMNS_PER_STEP", "RESIDENT_GROUPS", "MAX_TILE_COLUMNS", "OUTPUTS_PER_GROUP",
                     "SLICES", "SHARED_DIAGONAL", "UNIT_STEPS"});
  return recipe;
}

/// The best of a sweep on an H100 over n = 2048 to 20480, in warps of 32 lanes.
TilePolicy usual_policy(Type type) {
  switch (compute_type(type)) {
    case Type::f32: return {1, 4, 8, 4, 4};
    case Type::f64: return {2, 4, 2, 4, 4};
    case Type::c32: return {1, 8, 4, 2, 4};
    default: return {2, 4, 2, 4, 2};
  }
}

TilePolicy long_column_policy(Type type, const Settings& settings) {
  const TilePolicy usual = usual_policy(type);
  return {.warps_down = settings.get(Knob::warps_down, usual.warps_down),
          .warps_across = settings.get(Knob::warps_across, usual.warps_across),
          .rows_per_lane = settings.get(Knob::rows_per_thread, usual.rows_per_lane),
          .columns_per_step = settings.get(Knob::columns_per_step, usual.columns_per_step),
          .resident_groups = settings.get(Knob::resident_groups, usual.resident_groups),
          .slices = settings.get(Knob::slices, usual.slices)};
}

/// For columns of a few hundred elements. Warps with few rows need masks less often, and an output
/// has only a few partial sums.
TilePolicy short_column_policy(Type type) {
  switch (size_of(type)) {
    case 2: return {2, 2, 2, 8, 8, 128, 2, 128};
    case 4: return {1, 4, 2, 8, 8, 128, 2, 64};
    case 8: return {1, 4, 2, 4, 8, 128, 2, 64};
    default: return {2, 4, 1, 4, 4, 128, 2, 64};
  }
}

/// Wide tiles leave fewer partial sums. But groups run in waves, and a last wave that is mostly
/// empty cannot keep the memory busy, so a small matrix gets the width that just fills its waves.
int choose_tile_columns(const DeviceInfo& info, const Product& product, const TilePolicy& policy,
                        Index tile_rows) {
  constexpr int usual_width = max_tile_columns / 2;
  const double elements = referenced_elements(product.shape) * static_cast<double>(product.members);
  const auto units = static_cast<double>(info.compute_units);
  if (product.sums_rows() &&
      elements * static_cast<double>(size_of(product.type)) >= units * (8 << 20)) {
    return max_tile_columns;
  }
  const double wave = units * policy.resident_groups;
  const auto columns = static_cast<double>(product.shape.columns);
  const auto rows = static_cast<double>(tile_rows);
  // At width w there are about area / w + edge tiles: each panel ends in a part of one.
  const double area = elements / rows + columns / 2;
  const double edge = std::min(columns / rows / 2, wave / 2) + wave / 32;
  const double waves = std::ceil((area / usual_width + edge) / wave);
  // Narrow tiles shorten the last wave, and add only to the row sums.
  if (waves > 3) {
    if (!product.sums_rows()) return 32;
    if (waves > 6) return usual_width;
    const bool has_room = !product.is_mirrored() || product.shape.columns < 8192;
    return has_room ? 64 : tile_rows >= 256 ? 96 : usual_width;
  }
  const auto width = static_cast<Index>(std::ceil(area / (waves * wave - edge)));
  const Index step = Index{policy.warps_across} * policy.columns_per_step;
  return static_cast<int>(std::clamp<Index>(round_up(width, step), step, usual_width));
}

bool has_short_columns(const Product& product) {
  const Shape& shape = product.shape;
  return (shape.rows <= 4096 || shape.below + shape.above <= 1024) &&
         product.outputs * product.members > 4096;
}

/// A diagonal that is left to the second kernel comes from memory again, 64 bytes for each column.
/// With short columns that matters, so the tiles add it.
Product with_diagonal_in_tiles(Product product) {
  const Index rule = product.terms.diagonal;
  if (rule == DIAGONAL_NONE || rule == DIAGONAL_UNIT || product.is_block ||
      !has_short_columns(product)) {
    return product;
  }
  product.shape.below = std::max<Index>(product.shape.below, 0);
  product.shape.above = std::max<Index>(product.shape.above, 0);
  product.terms.diagonal = DIAGONAL_NONE;
  return product;
}

}  // namespace

TilePolicy choose_tile_policy(const DeviceInfo& info, const driver::Dialect& dialect,
                              const Product& product, const Settings& settings) {
  const bool short_columns = has_short_columns(product);
  TilePolicy policy = short_columns ? short_column_policy(product.type)
                                    : long_column_policy(product.type, settings);
  const Index warps =
      std::max<Index>(std::min<Index>(256, info.max_group_size) / dialect.warp_size, 1);
  while (Index{policy.warps_down} * policy.warps_across > warps) {
    (policy.warps_down > 1 ? policy.warps_down : policy.warps_across) /= 2;
  }
  while (policy.slices > 2 &&
         Index{policy.slices} * policy.outputs_per_group > info.max_group_size) {
    policy.slices /= 2;
  }
  policy.outputs_per_group =
      std::min(policy.outputs_per_group, static_cast<int>(info.max_group_size) / policy.slices);
  const Index tile_rows = Index{policy.warps_down} * dialect.warp_size * policy.rows_per_lane;
  const int columns =
      short_columns
          ? policy.tile_columns
          : settings.get(Knob::tile_columns, choose_tile_columns(info, product, policy, tile_rows));
  policy.tile_columns =
      static_cast<int>(round_up(columns, Index{policy.warps_across} * policy.columns_per_step));
  return policy;
}

void run_tile_product(GpuQueue& queue, const Product& given, const TilePolicy& policy) {
  const Product product = with_diagonal_in_tiles(given);
  const bool shares_diagonal = given.is_mirrored() && product.terms.diagonal == DIAGONAL_NONE;
  const int warp_size = queue.device().dialect().warp_size;
  const Kernels& kernels = queue.kernels(
      {.recipe = &tile_product_recipe(),
       .type = product.type,
       .access = tiled(access_of(queue, product), product.shape, product.outputs),
       .constants = {product.sums_rows(), product.sums_columns(), policy.warps_down,
                     policy.warps_across, policy.rows_per_lane, policy.columns_per_step,
                     policy.resident_groups, max_tile_columns, policy.outputs_per_group,
                     policy.slices, static_cast<int>(shares_diagonal ? given.terms.diagonal : 0),
                     has_short_columns(given) && has_unit_steps(given)}});

  const Index tile_rows = Index{warp_size} * policy.rows_per_lane * policy.warps_down;
  const Tiling tiling = make_tiling(product.shape, tile_rows, policy.tile_columns);
  const Index slots = slot_count(tiling);
  const Index finishing_groups = divide_up(product.outputs, policy.outputs_per_group);
  const TileSchedule schedule{tiling,
                              make_partials(tiling, product.terms),
                              product.row_shift,
                              product.column_shift,
                              static_cast<unsigned>(slots),
                              static_cast<unsigned>(finishing_groups)};
  // Reading these partial sums back holds a batched spmv of n = 256 to 0.84 to 0.89 of the roof.
  // But a block for each member, which needs none, gains at most 3%.
  void* const scratch =
      queue.scratch(product.members * schedule.partials.size * size_of(compute_type(product.type)));

  launch_product(queue, kernels[0],
                 {product.members * slots, policy.warps_down * policy.warps_across * warp_size},
                 product, schedule, scratch);
  launch_product(queue, kernels[1],
                 {.groups = product.members * finishing_groups,
                  .group_size = policy.outputs_per_group * policy.slices,
                  .may_start_early = slots > 0},
                 product, schedule, scratch);
}

}  // namespace headrace::gpu
