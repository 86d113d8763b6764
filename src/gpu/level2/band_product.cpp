#include "gpu/level2/band_product.hpp"

#include "gpu/level2/arguments.hpp"

namespace headrace::gpu {
namespace {

using namespace detail;

const Recipe& band_recipe() {
  static const Recipe& recipe =
      level2_recipe({"level2/stage.h", "level2/band_product.cl"}, {"multiply_band", "save_halos"},
                    {"GROUP_SIZE", "STAGE_SIZE", "ROW_SUMS", "COLUMN_SUMS", "ONE_RUN"});
  return recipe;
}

Index width_of(const Shape& shape) {
  return std::max<Index>(shape.below, 0) + std::max<Index>(shape.above, 0) + 1;
}

/// How the stage holds a band of no more diagonals than a group has threads.
struct Layout {
  explicit Layout(const Product& product)
      : below{static_cast<int>(std::max<Index>(product.shape.below, 0))},
        above{static_cast<int>(std::max<Index>(product.shape.above, 0))},
        width{static_cast<int>(width_of(product.shape))},
        halo{std::max(below, above)} {
    // A plain copy keeps the leading dimension, so that must waste little and meet few banks twice.
    const Index leading = product.shape.pitch + 1;
    one_run = leading <= width + width / 4 && (leading <= 4 || leading % 4 != 0);
    // Where only rows are summed, keeping rows together needs no room for other outputs' terms.
    keeps_columns = product.sums_columns() || one_run;
    // Sums step by the pitch, and copies to rows by one less. Each factor of 2 halves their speed.
    pitch = one_run ? static_cast<int>(leading) : width | (keeps_columns ? 1 : 3);
    extra_columns = product.sums_rows() && keeps_columns ? width - 1 : 0;
  }

  int below;
  int above;
  int width;
  int halo;
  bool one_run;
  int pitch;
  bool keeps_columns;
  int extra_columns;
};

/// The outputs of one group, or 0 if too few fit.
Index block_length(const GpuQueue& queue, const Product& product, const StagePolicy& policy,
                   const Layout& layout) {
  const Index vectors = product.beta.is_known_zero() ? 1 : 2;
  const Index fixed = Index{layout.extra_columns} * layout.pitch + Index{3} * layout.halo +
                      7 * stage_block(product.type);
  const Index fitting = (policy.stage_size - fixed) / (layout.pitch + vectors);
  if (fitting < std::max(16, layout.width / 2)) return 0;
  const Index spread = std::max<Index>(
      divide_up(product.outputs * product.members, queue.device().info().compute_units), 64);
  return std::min(
      {fitting >= 64 ? fitting / 32 * 32 : fitting, round_up(spread, 32), product.outputs});
}

BandSchedule plan(const Product& product, const Layout& layout, Index outputs) {
  const Index blocks = divide_up(product.outputs, outputs);
  const bool saves_halo = product.in_place && blocks > 1 && layout.halo > 0;
  const int x_start =
      stage_room(product.type, (outputs + layout.extra_columns) * layout.pitch + layout.halo);
  const int columns_before = product.sums_rows() ? layout.below : 0;
  return {
      .blocks = static_cast<unsigned>(blocks),
      .outputs = static_cast<int>(outputs),
      .width = layout.width,
      .halo = layout.halo,
      .origin = layout.keeps_columns ? layout.above + columns_before * layout.pitch : layout.below,
      .row_pitch = layout.keeps_columns ? 1 : layout.pitch - 1,
      .column_pitch = layout.keeps_columns ? layout.pitch - 1 : 1,
      .x_start = x_start,
      .y_start = x_start + stage_room(product.type, outputs + Index{2} * layout.halo),
      .per_width = reciprocal_of(layout.width),
      .saved_halo = saves_halo ? 1 : 0};
}

}  // namespace

StagePolicy choose_band_policy(const GpuQueue& queue, const Product& product,
                               const Settings& settings) {
  // A block should have more outputs than the band has diagonals, or it is mostly halo.
  const Index width = std::min<Index>(width_of(product.shape), 256);
  const Index wanted =
      width * width * size_of(compute_type(product.type)) * (product.sums_rows() ? 26 : 13) / 10;
  // NVIDIA's OpenCL does better with fewer and larger groups.
  const bool wants_most = queue.device().dialect().nvidia_architecture != 0 && width > 4;
  const int kib = wants_most || wanted > (36 << 10) ? 47 : wanted > (18 << 10) ? 36 : 18;
  return {group_size_on(queue, settings.get(Knob::group_size, 256)),
          stage_size_on(queue, product.type, settings.get(Knob::stage_kib, kib) << 10)};
}

bool try_band_product(GpuQueue& queue, const Product& product, const StagePolicy& policy) {
  const Shape& shape = product.shape;
  const Index width = width_of(shape);
  if (shape.curve != 0 || width > policy.group_size ||
      width + 1 >= std::min(shape.rows, shape.columns) ||
      (product.sums_rows() && 2 * width * width > policy.stage_size)) {
    return false;
  }
  const Layout layout{product};
  const Index outputs = block_length(queue, product, policy, layout);
  if (outputs == 0) return false;

  const BandSchedule schedule = plan(product, layout, outputs);
  const Kernels& kernels =
      queue.kernels({.recipe = &band_recipe(),
                     .type = product.type,
                     .access = access_of(queue, product),
                     .constants = {policy.group_size, policy.stage_size, product.sums_rows(),
                                   product.sums_columns(), layout.one_run}});
  const Index groups = product.members * schedule.blocks;
  void* halos = nullptr;
  if (schedule.saved_halo != 0) {
    const Index size = groups * 2 * schedule.halo;
    halos = queue.scratch(size * size_of(compute_type(product.type)));
    launch_product(queue, kernels[1], {divide_up(size, policy.group_size), policy.group_size},
                   product, schedule, halos);
  }
  launch_product(queue, kernels[0], {groups, policy.group_size, halos != nullptr}, product,
                 schedule, halos);
  return true;
}

}  // namespace headrace::gpu
