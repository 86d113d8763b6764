#include "gpu/level2/staged_product.hpp"

#include <algorithm>

#include "core/index_math.hpp"
#include "gpu/level2/arguments.hpp"

namespace headrace::gpu {
namespace {

using namespace detail;

const Recipe& recipe() {
  static const Recipe& recipe =
      level2_recipe("level2/staged_product.cl", {"multiply_staged", "save_halos"},
                    {"GROUP_SIZE", "STAGE_SIZE", "LOADS_IN_FLIGHT", "PACKED"});
  return recipe;
}

int narrowed(Index value) { return static_cast<int>(value); }

/// Threads that step by an odd number of elements meet no bank twice.
int odd(Index value) { return narrowed(value | 1); }

/// As many members as fit, but not so many that some unit is left with no group.
std::optional<StageSchedule> with_members(StageSchedule schedule, const Product& product,
                                          const StagePolicy& policy, Index units) {
  const Index fitting = policy.stage_size / (schedule.member_size + schedule.window);
  if (fitting == 0) return std::nullopt;
  const bool reads_nothing = !product.alpha.address.handle && product.alpha.value == 0.0;
  schedule.members =
      reads_nothing ? 1 : narrowed(std::clamp<Index>(product.members / units, 1, fitting));
  schedule.x_start = schedule.members * schedule.member_size;
  return schedule;
}

std::optional<StageSchedule> plan_whole_matrices(const Product& product, const StagePolicy& policy,
                                                 Index units) {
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
  const bool packed = shape.curve != 0;
  schedule.column_pitch = packed ? narrowed(shape.pitch) : odd(shape.rows);
  schedule.member_size =
      narrowed(packed ? shape.rows * (shape.rows + 1) / 2 : shape.columns * schedule.column_pitch);
  return with_members(schedule, product, policy, units);
}

std::optional<StageSchedule> plan_band(const Product& product, const StagePolicy& policy,
                                       Index units) {
  const Index below = std::max<Index>(product.shape.below, 0);
  const Index above = std::max<Index>(product.shape.above, 0);
  const Index width = below + above + 1;
  if (product.shape.curve != 0 || width > policy.group_size) return std::nullopt;
  const bool by_rows = product.terms.rows != SUM_NONE;
  const bool by_columns = product.terms.columns != SUM_NONE;
  const int halo = narrowed(std::max(below, above));
  const int pitch = odd(width);
  // Only a mirrored product keeps columns besides those of its outputs.
  const int extra = by_rows && by_columns ? narrowed(width) - 1 : 0;
  const Index fitting = (policy.stage_size - extra * pitch - 2 * halo) / (pitch + 1);
  if (fitting < std::max<Index>(16, width / 2)) return std::nullopt;
  const Index spread = std::max<Index>(divide_up(product.outputs * product.members, units), 64);
  const Index most = std::min(
      {fitting >= 64 ? fitting / 32 * 32 : fitting, round_up(spread, 32), product.outputs});

  StageSchedule schedule{};
  schedule.outputs = narrowed(most);
  schedule.blocks = static_cast<unsigned>(divide_up(product.outputs, most));
  schedule.members = 1;
  schedule.halo = halo;
  schedule.window = schedule.outputs + 2 * halo;
  schedule.member_size = schedule.x_start = (schedule.outputs + extra) * pitch;
  schedule.first_column = by_rows ? -narrowed(below) : 0;
  schedule.runs = schedule.outputs + (by_rows ? narrowed(width) - 1 : 0);
  schedule.run_length = narrowed(width);
  schedule.run_top = -narrowed(above);
  schedule.skew = 1;
  // An output's own terms lie together: its column's if it has any, else its row's.
  schedule.row_pitch = by_columns ? 1 : pitch - 1;
  schedule.column_pitch = by_columns ? pitch - 1 : 1;
  schedule.origin = narrowed(by_columns ? above - schedule.first_column * pitch : below);
  schedule.saved_halo = product.in_place && schedule.blocks > 1 && halo > 0 ? 1 : 0;
  return schedule;
}

}  // namespace

StagePolicy choose_stage_policy(const GpuQueue& queue, const Product& product) {
  const Index value_bytes = size_of(compute_type(product.type));
  // Enough for a packed matrix of order 64 and its x.
  const Index wanted = value_bytes == 4 ? 4608 : 2304;
  return {group_size_on(queue, 256),
          narrowed(std::min(wanted, queue.device().info().shared_memory_bytes / value_bytes - 16)),
          9};
}

std::optional<StageSchedule> plan_stage(const GpuQueue& queue, const Product& product,
                                        const StagePolicy& policy) {
  const Shape& shape = product.shape;
  if (shape.rows == 0) return std::nullopt;
  // A block of a packed matrix, which a solve makes, is not one run of memory.
  if (shape.curve != 0 && product.terms.diagonal == DIAGONAL_NONE) return std::nullopt;
  const Index units = queue.device().info().compute_units;
  if (const auto whole = plan_whole_matrices(product, policy, units)) return whole;
  const bool is_band = shape.below + shape.above + 2 < std::min(shape.rows, shape.columns);
  return is_band ? plan_band(product, policy, units) : std::nullopt;
}

void run_staged_product(GpuQueue& queue, const Product& product, const StagePolicy& policy,
                        const StageSchedule& schedule) {
  const Kernels& kernels =
      queue.kernels({.recipe = &recipe(),
                     .type = product.type,
                     .alignment = alignment_of(queue, product),
                     .constants = {policy.group_size, policy.stage_size, policy.loads_in_flight,
                                   product.shape.curve != 0 ? 1 : 0}});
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
