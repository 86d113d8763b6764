#include "gpu/level2/band_product.hpp"

#include <optional>

#include "gpu/level2/arguments.hpp"

namespace headrace::gpu {
namespace {

using namespace detail;

const Recipe& band_recipe(bool is_wide) {
  const auto make = [](std::string_view file) -> const Recipe& {
    return level2_recipe(
        {"level2/product/local_buffer.h", "level2/product/band_block.h", file},
        {"multiply_band", "save_halos"},
        {"GROUP_SIZE", "BUFFER_SIZE", "ROW_SUMS", "COLUMN_SUMS", "ONE_RUN", "ROTATES"});
  };
  static const Recipe& narrow = make("level2/product/band_product.cl");
  static const Recipe& wide = make("level2/product/wide_band_product.cl");
  return is_wide ? wide : narrow;
}

constexpr Index widest_band = 1024;

Index width_of(const Shape& shape) {
  return std::max<Index>(shape.below, 0) + std::max<Index>(shape.above, 0) + 1;
}

/// A band of at most `widest_band` diagonals.
struct Band {
  explicit Band(const Product& product)
      : below{static_cast<int>(std::max<Index>(product.shape.below, 0))},
        above{static_cast<int>(std::max<Index>(product.shape.above, 0))},
        width{static_cast<int>(width_of(product.shape))},
        before{std::max(product.sums_rows() ? below : 0, product.sums_columns() ? above : 0)},
        after{std::max(product.sums_rows() ? above : 0, product.sums_columns() ? below : 0)} {}

  int below;
  int above;
  int width;
  int before;
  int after;
};

struct Plan {
  BandSchedule schedule;
  bool is_wide = false;
  bool one_run = false;
};

/// The schedule, except for the layout of the matrix, which takes `matrix_size` of the buffer.
BandSchedule blocks_of(const Product& product, const Band& band, Index outputs, Index matrix_size) {
  const Index blocks = divide_up(product.outputs, outputs);
  const int x_start = matrix_room(product.type, matrix_size) +
                      static_cast<int>(round_up(band.before, buffer_line(product.type)));
  BandSchedule schedule{};
  schedule.blocks = static_cast<unsigned>(blocks);
  schedule.outputs = static_cast<int>(outputs);
  schedule.width = band.width;
  schedule.before = band.before;
  schedule.after = band.after;
  schedule.x_start = x_start;
  schedule.y_start = x_start + buffer_room(product.type, outputs + band.before + band.after);
  schedule.saved_halo = product.in_place && blocks > 1 && band.width > 1 ? 1 : 0;
  return schedule;
}

/// The elements of the buffer that the halo and the padding leave for the matrix, x and y.
Index free_room(const Product& product, const Band& band, const BufferPolicy& policy) {
  return (policy.buffer_size - 2 * band.before - band.after - 7 * buffer_line(product.type)) *
         buffer_packing(product.type);
}

/// Whether a plain copy, which keeps the leading dimension, wastes little.
bool is_tight(const Product& product, const Band& band) {
  return product.shape.pitch < band.width + band.width / 4;
}

/// The largest block of outputs that leaves no compute unit idle.
Index spread_of(const GpuQueue& queue, const Product& product) {
  const Index share =
      divide_up(product.outputs * product.members, queue.device().info().compute_units);
  return std::min(round_up(std::max<Index>(share, 64), 32), product.outputs);
}

std::optional<Plan> plan_narrow(const GpuQueue& queue, const Product& product, const Band& band,
                                const BufferPolicy& policy, bool one_run) {
  const Index leading = product.shape.pitch + 1;
  // If only rows are summed, a row-major buffer holds just the block's own terms, and so is
  // smaller.
  const bool keeps_columns = product.sums_columns() || one_run;
  // Sums stride by the pitch, and row-major copies by one less. Each factor of 2 in a stride
  // doubles the bank conflicts.
  const int pitch = one_run ? static_cast<int>(leading) : band.width | (keeps_columns ? 1 : 3);
  const Index extra_columns = product.sums_rows() && keeps_columns ? band.width - 1 : 0;

  const Index vectors = (product.beta.is_known_zero() ? 1 : 2) * buffer_packing(product.type);
  const Index fitting =
      (free_room(product, band, policy) - extra_columns * pitch) / (pitch + vectors);
  // With fewer outputs than this, a block is mostly halo.
  const int fewest = !product.sums_rows() ? band.width / 2
                     : keeps_columns      ? band.width * 2 / 3
                                          : band.width;
  if (band.width > policy.group_size || fitting < std::max(16, fewest)) return {};
  const Index outputs =
      std::min(fitting >= 64 ? fitting / 32 * 32 : fitting, spread_of(queue, product));

  BandSchedule schedule = blocks_of(product, band, outputs, (outputs + extra_columns) * pitch);
  const int columns_before = product.sums_rows() ? band.below : 0;
  schedule.origin = keeps_columns ? band.above + columns_before * pitch : band.below;
  schedule.row_pitch = keeps_columns ? 1 : pitch - 1;
  schedule.column_pitch = keeps_columns ? pitch - 1 : 1;
  schedule.per_column = reciprocal_of(band.width);
  return Plan{.schedule = schedule, .one_run = one_run};
}

std::optional<Plan> plan_wide(const Product& product, const Band& band,
                              const BufferPolicy& policy) {
  const Index pitch = product.shape.pitch + 1;
  const Index outputs = policy.group_size;
  const Index fitting =
      (free_room(product, band, policy) - outputs * buffer_packing(product.type)) / pitch;
  if (fitting < 16) return {};

  const Index columns = outputs + (product.sums_rows() ? band.width - 1 : 0);
  const Index step = divide_up(columns, divide_up(columns, fitting));
  BandSchedule schedule = blocks_of(product, band, outputs, step * pitch);
  schedule.step_columns = static_cast<int>(step);
  schedule.row_pitch = 1;
  schedule.column_pitch = static_cast<int>(pitch - 1);
  return Plan{.schedule = schedule, .is_wide = true, .one_run = true};
}

/// Whether to use wide_band_product.cl. Tiles are faster for wider bands, and for those too short
/// to give each compute unit two blocks.
bool suits_steps(const GpuQueue& queue, const Product& product, const Band& band,
                 const BufferPolicy& policy) {
  const Index size = size_of(product.type);
  const int for_rows = size == 2 ? 260 : size == 4 ? 152 : size == 8 ? 104 : 80;
  const int for_columns = size <= 4 ? 260 : size == 8 ? 160 : 80;
  const int widest = product.sums_rows() ? for_rows : for_columns;
  return band.width <= widest && 2 * product.outputs >= policy.group_size &&
         product.outputs * product.members >=
             2 * queue.device().info().compute_units * policy.group_size;
}

std::optional<Plan> choose_plan(const GpuQueue& queue, const Product& product,
                                const BufferPolicy& policy) {
  const Band band{product};
  const bool tight = is_tight(product, band);
  const std::optional<Plan> narrow = plan_narrow(queue, product, band, policy, tight);
  // A block of fewer outputs is mostly halo, or with short elements leaves too many threads idle.
  const Index enough = buffer_packing(product.type) > 1 && band.width >= 64 ? 512 : band.width;
  if (!tight || (narrow && narrow->schedule.outputs >= enough) ||
      !suits_steps(queue, product, band, policy))
    return narrow;
  const std::optional<Plan> wide = plan_wide(product, band, policy);
  return wide ? wide : narrow;
}

/// For a large batch of short, narrow bands: small groups, as a member has little work for each
/// thread, and no more local memory than a member needs.
std::optional<BufferPolicy> short_band_policy(const GpuQueue& queue, const Product& product) {
  const Index width = width_of(product.shape);
  const Index value = size_of(compute_type(product.type));
  if (product.members < queue.device().info().compute_units || product.outputs > 4096 ||
      width > widest_band || width * width * value > (10 << 10)) {
    return std::nullopt;
  }
  const Index bytes = (product.outputs + width) * (width + 2) * value;
  const int kib = bytes <= (8 << 10) ? 9 : bytes <= (17 << 10) ? 18 : 27;
  return BufferPolicy{group_size_on(queue, kib == 9 ? 64 : 128),
                      buffer_size_on(queue, product.type, kib << 10)};
}

}  // namespace

BufferPolicy choose_band_policy(const GpuQueue& queue, const Product& product,
                                const Settings& settings) {
  if (const auto policy = short_band_policy(queue, product)) return *policy;
  // A block should have more outputs than the band has diagonals, or it is mostly halo.
  const Index width = std::min<Index>(width_of(product.shape), 256);
  const Index wanted =
      width * width * size_of(compute_type(product.type)) * (product.sums_rows() ? 26 : 13) / 10;
  const driver::Dialect& dialect = queue.device().dialect();
  // The largest buffer still gives NVIDIA an occupancy of four groups. Its OpenCL does better with
  // fewer, larger groups, and so does a product in place, which copies out a halo for each.
  const bool wants_most = dialect.hints == CacheHints::nvidia &&
                          (wanted > (10 << 10) ||
                           (width > 4 && (product.in_place || dialect.nvidia_architecture != 0)));
  const int kib = wants_most || wanted > (36 << 10) ? 47 : wanted > (18 << 10) ? 36 : 18;
  return {group_size_on(queue, settings.get(Knob::group_size, 256)),
          buffer_size_on(queue, product.type, settings.get(Knob::buffer_kib, kib) << 10)};
}

bool try_band_product(GpuQueue& queue, const Product& product, const BufferPolicy& policy) {
  const Shape& shape = product.shape;
  const Index width = width_of(shape);
  if (shape.curve != 0 || width > widest_band || width + 1 >= std::min(shape.rows, shape.columns))
    return false;
  const std::optional<Plan> plan = choose_plan(queue, product, policy);
  if (!plan) return false;

  const BandSchedule& schedule = plan->schedule;
  const bool rotates = plan->one_run && shape.pitch > 3 && shape.pitch % 4 == 3;
  const Kernels& kernels =
      queue.kernels({.recipe = &band_recipe(plan->is_wide),
                     .type = product.type,
                     .access = access_of(queue, product),
                     .constants = {policy.group_size, policy.buffer_size, product.sums_rows(),
                                   product.sums_columns(), plan->one_run, rotates}});
  const Index groups = product.members * schedule.blocks;
  void* halos = nullptr;
  if (schedule.saved_halo != 0) {
    const Index size = groups * (schedule.before + schedule.after);
    halos = queue.scratch(size * size_of(compute_type(product.type)));
    launch_product(queue, kernels[1], {divide_up(size, policy.group_size), policy.group_size},
                   product, schedule, halos);
  }
  launch_product(queue, kernels[0], {groups, policy.group_size, halos != nullptr}, product,
                 schedule, halos);
  return true;
}

}  // namespace headrace::gpu
