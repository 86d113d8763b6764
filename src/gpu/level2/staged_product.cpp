#include "gpu/level2/staged_product.hpp"

#include <algorithm>

#include "core/index_math.hpp"
#include "gpu/level2/arguments.hpp"

namespace headrace::gpu {
namespace {

using namespace detail;

const Recipe& recipe() {
  static const Recipe& recipe = level2_recipe(
      "level2/staged_product.cl", {"multiply_staged", "save_halos"},
      {"GROUP_SIZE", "STAGE_SIZE", "LOADS_IN_FLIGHT", "LAYOUT", "IS_PACKED", "SEVERAL"});
  return recipe;
}

int narrowed(Index value) { return static_cast<int>(value); }

/// Threads that step by an odd number of elements meet no bank twice.
int odd(Index value) { return narrowed(value | 1); }

/// Room for a run that starts inside a block of 16 bytes.
constexpr int lead_room = 8;

unsigned reciprocal_of(int divisor) { return static_cast<unsigned>(divide_up(1 << 30, divisor)); }

std::optional<StageSchedule> plan_whole_matrices(const Product& product, const StagePolicy& policy,
                                                 Index units, bool can_copy) {
  const Shape& shape = product.shape;
  if (std::max({shape.rows, shape.columns, product.outputs}) > policy.group_size)
    return std::nullopt;
  StageSchedule schedule{};
  schedule.blocks = 1;
  schedule.outputs = narrowed(product.outputs);
  schedule.window = odd(product.terms.rows != SUM_NONE ? shape.columns : shape.rows);
  schedule.row_pitch = 1;
  schedule.runs = narrowed(shape.columns);
  schedule.run_length = narrowed(shape.rows);
  schedule.layout = STAGE_COLUMNS;
  schedule.column_pitch = odd(shape.rows);
  schedule.member_size = schedule.runs * schedule.column_pitch;
  if (shape.curve != 0) {
    schedule.column_pitch = narrowed(shape.pitch);
    schedule.member_size = narrowed(shape.rows * (shape.rows + 1) / 2);
    const bool adjacent = product.members == 1 ||
                          product.a.member_stride == schedule.member_size * size_of(product.type);
    schedule.layout = can_copy && adjacent ? STAGE_ONE_RUN : STAGE_MEMBERS;
  }
  // As many members as fit, but not so many that some unit is left with no group.
  const Index fitting = (policy.stage_size - lead_room) / (schedule.member_size + schedule.window);
  if (fitting == 0) return std::nullopt;
  schedule.members = narrowed(std::clamp<Index>(product.members / units, 1, fitting));
  schedule.x_start = schedule.members * schedule.member_size + lead_room;
  return schedule;
}

std::optional<StageSchedule> plan_band(const Product& product, const StagePolicy& policy,
                                       Index units, bool can_copy) {
  const Index below = std::max<Index>(product.shape.below, 0);
  const Index above = std::max<Index>(product.shape.above, 0);
  const Index width = below + above + 1;
  if (product.shape.curve != 0 || width > policy.group_size) return std::nullopt;
  const bool by_rows = product.terms.rows != SUM_NONE;
  const bool by_columns = product.terms.columns != SUM_NONE;
  const int halo = narrowed(std::max(below, above));
  // A plain copy keeps the leading dimension, so that must waste little and meet few banks twice.
  const Index leading = product.shape.pitch + 1;
  const bool one_run = can_copy && leading <= width + width / 4 &&
                       (leading <= 4 || leading % 4 != 0) &&
                       (!by_rows || width * width <= policy.stage_size / 2);
  const int pitch = one_run ? narrowed(leading) : odd(width);
  const bool keeps_columns = by_columns || one_run;
  const int extra = by_rows && keeps_columns ? narrowed(width) - 1 : 0;
  const Index fitting = (policy.stage_size - lead_room - extra * pitch - 2 * halo) / (pitch + 1);
  if (fitting < std::max<Index>(16, width / 2)) return std::nullopt;
  const Index spread = std::max<Index>(divide_up(product.outputs * product.members, units), 64);
  const Index most = std::min(
      {fitting >= 64 ? fitting / 32 * 32 : fitting, round_up(spread, 32), product.outputs});

  StageSchedule schedule{};
  schedule.layout = one_run ? STAGE_ONE_RUN : STAGE_COLUMNS;
  schedule.outputs = narrowed(most);
  schedule.blocks = static_cast<unsigned>(divide_up(product.outputs, most));
  schedule.members = 1;
  schedule.halo = halo;
  schedule.window = schedule.outputs + 2 * halo;
  schedule.member_size = (schedule.outputs + extra) * pitch;
  schedule.x_start = schedule.member_size + lead_room;
  schedule.first_column = by_rows ? -narrowed(below) : 0;
  schedule.runs = schedule.outputs + (by_rows ? narrowed(width) - 1 : 0);
  schedule.run_length = narrowed(width);
  schedule.run_top = -narrowed(above);
  schedule.skew = 1;
  // Where only rows are summed, keeping rows together needs no room for other outputs' terms.
  schedule.row_pitch = keeps_columns ? 1 : pitch - 1;
  schedule.column_pitch = keeps_columns ? pitch - 1 : 1;
  schedule.origin = narrowed(keeps_columns ? above - schedule.first_column * pitch : below);
  schedule.saved_halo = product.in_place && schedule.blocks > 1 && halo > 0 ? 1 : 0;
  return schedule;
}

}  // namespace

StagePolicy choose_stage_policy(const GpuQueue& queue, const Product& product) {
  const Index value_bytes = size_of(compute_type(product.type));
  // 18 KiB, or more where that would not hold a packed matrix of order 64 and its x, or enough
  // columns of a band to repay its halo.
  Index wanted = (18 << 10) / value_bytes;
  if (product.shape.curve != 0) {
    wanted = std::max<Index>(wanted, 2304);
  } else if (product.shape.below + product.shape.above > 4 && value_bytes > 4) {
    wanted *= 2;
  }
  return {group_size_on(queue, 128),
          narrowed(std::min(wanted, queue.device().info().shared_memory_bytes / value_bytes - 16)),
          9};
}

std::optional<StageSchedule> plan_stage(const GpuQueue& queue, const Product& product,
                                        const StagePolicy& policy) {
  const Shape& shape = product.shape;
  const bool reads_nothing = !product.alpha.address.handle && product.alpha.value == 0.0;
  if (shape.rows == 0 || reads_nothing) return std::nullopt;
  // A block of a packed matrix, which a solve makes, is not one run of memory.
  if (shape.curve != 0 && product.terms.diagonal == DIAGONAL_NONE) return std::nullopt;
  const Index units = queue.device().info().compute_units;
  const bool can_copy = is_aligned(queue, product.a, size_of(product.type));
  std::optional<StageSchedule> schedule = plan_whole_matrices(product, policy, units, can_copy);
  if (!schedule && shape.below + shape.above + 2 < std::min(shape.rows, shape.columns)) {
    schedule = plan_band(product, policy, units, can_copy);
  }
  if (schedule) {
    schedule->per_window = reciprocal_of(schedule->window);
    schedule->per_outputs = reciprocal_of(schedule->outputs);
  }
  return schedule;
}

void run_staged_product(GpuQueue& queue, const Product& product, const StagePolicy& policy,
                        const StageSchedule& schedule) {
  const Kernels& kernels = queue.kernels(
      {.recipe = &recipe(),
       .type = product.type,
       .access = access_of(queue, product),
       .constants = {policy.group_size, policy.stage_size, policy.loads_in_flight, schedule.layout,
                     product.shape.curve != 0 ? 1 : 0, schedule.skew == 0 ? 1 : 0}});
  const Index groups = divide_up(product.members, schedule.members) * schedule.blocks;
  void* halos = nullptr;
  if (schedule.saved_halo != 0) {
    const Index size = groups * 2 * schedule.halo;
    halos = queue.scratch(size * size_of(compute_type(product.type)));
    launch_product(queue, kernels[1], {divide_up(size, policy.group_size), policy.group_size},
                   product, schedule, halos);
  }
  launch_product(queue, kernels[0], {groups, policy.group_size, halos != nullptr}, product,
                 schedule, halos);
}

}  // namespace headrace::gpu
