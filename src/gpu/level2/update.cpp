#include <algorithm>
#include <cmath>

#include "core/tiling.hpp"
#include "gpu/level2/arguments.hpp"
#include "gpu/level2/routines.hpp"
#include "tuning/run.hpp"

namespace headrace::gpu {
namespace {

using namespace detail;

/// The constants of kernels/level2/tile_update.cl. The first four are powers of two.
struct TileUpdatePolicy {
  int group_size;
  int threads_down;
  int rows_per_thread;
  int columns_per_step;
  int resident_groups;  // on one compute unit, where the compiler takes that hint
  int steps;            // across a tile; a new value compiles nothing
};

/// The constants of kernels/level2/small_update.cl.
struct SmallUpdatePolicy {
  int group_size;
  int members_per_thread;
  int resident_groups;
};

const Recipe& tile_recipe() {
  static const Recipe& recipe =
      level2_recipe({"level2/update_element.h", "level2/tile_update.cl"}, {"update_tiles"},
                    {"RANK", "GROUP_SIZE", "THREADS_DOWN", "ROWS_PER_THREAD", "COLUMNS_PER_STEP",
                     "RESIDENT_GROUPS"});
  return recipe;
}

const Recipe& small_recipe() {
  static const Recipe& recipe = level2_recipe(
      {"level2/update_element.h", "level2/small_update.cl"}, {"update_small"},
      {"RANK", "GROUP_SIZE", "MEMBERS_PER_THREAD", "RESIDENT_GROUPS", "IS_TRIANGLE", "HOST_ALPHA"});
  return recipe;
}

bool is_triangle(const Update& update) {
  return update.shape.below == 0 || update.shape.above == 0;
}

Access access_of(const GpuQueue& queue, const Update& update) {
  // A real alpha needs only a part's alignment.
  const Address whole_alpha = update.terms.real_alpha != 0
                                  ? Address{.indirect = update.alpha.address.indirect}
                                  : update.alpha.address;
  return access_of(queue, update.type, {update.a, update.x.address, update.y.address, whole_alpha});
}

void launch_update(GpuQueue& queue, const Kernels& kernels, const driver::Grid& grid,
                   const Update& update, const auto&... schedule) {
  const UpdateArguments arguments{.shape = update.shape,
                                  .terms = update.terms,
                                  .members = update.members,
                                  .a = place_of(update.a),
                                  .x = place_of(update.x),
                                  .y = place_of(update.y),
                                  .alpha = place_of(update.alpha, update.type)};
  queue.launch(kernels[0], grid, arguments, schedule..., update.a.handle, update.x.address.handle,
               update.y.address.handle, update.alpha.address.handle);
}

/// A rectangle with short columns is a batch of single columns.
Update columns_as_members(Update update) {
  const Index element = size_of(update.type);
  update.members = update.shape.columns;
  update.a.member_stride = update.shape.pitch * element;
  update.y.address.member_stride = update.y.step * element;
  update.shape.columns = 1;
  return update;
}

TileUpdatePolicy choose_tile_update_policy(const GpuQueue& queue, const Update& update,
                                           const Settings& settings) {
  const int group_size = group_size_on(queue, settings.get(Knob::group_size, 256));
  // Tall tiles write the longest runs, but a short matrix leaves much of them empty.
  TileUpdatePolicy policy{
      .group_size = group_size,
      .threads_down = std::min(
          settings.get(Knob::threads_down, update.shape.rows > 4000 ? 256 : 64), group_size),
      .rows_per_thread =
          settings.get(Knob::rows_per_thread, 32 / static_cast<int>(size_of(update.type))),
      .columns_per_step = settings.get(Knob::columns_per_step, 2),
      .resident_groups = settings.get(Knob::resident_groups, 3),
      .steps = 1};
  // A few waves of groups are faster as one. Edges add about an eighth to the tiles.
  const double elements = referenced_elements(update.shape) * static_cast<double>(update.members);
  const Index wave = queue.device().info().compute_units * policy.resident_groups * group_size *
                     policy.rows_per_thread * policy.columns_per_step;
  const double waves = std::ceil(elements * 9 / 8 / static_cast<double>(wave));
  if (waves <= 4) policy.steps = static_cast<int>(waves);
  return policy;
}

SmallUpdatePolicy choose_small_update_policy(const GpuQueue& queue, const Update& update) {
  const bool is_light = update.type == Type::f32 && update.terms.rank == 1;
  return {group_size_on(queue, 256), update.type == Type::c64 ? 2 : 4, is_light ? 8 : 4};
}

void run_update(GpuQueue& queue, const Update& update, const TileUpdatePolicy& policy) {
  const Kernels& kernels = queue.kernels(
      {.recipe = &tile_recipe(),
       .type = update.type,
       .access = tiled(access_of(queue, update), update.shape),
       .constants = {static_cast<int>(update.terms.rank), policy.group_size, policy.threads_down,
                     policy.rows_per_thread, policy.columns_per_step, policy.resident_groups}});
  const Tiling tiling = make_tiling(
      update.shape, Index{policy.threads_down} * policy.rows_per_thread,
      Index{policy.steps} * policy.columns_per_step * policy.group_size / policy.threads_down);
  const Index slots = slot_count(tiling);
  launch_update(queue, kernels, {update.members * slots, policy.group_size}, update, tiling,
                static_cast<unsigned>(slots));
}

void run_update(GpuQueue& queue, const Update& update, const SmallUpdatePolicy& policy) {
  const Kernels& kernels =
      queue.kernels({.recipe = &small_recipe(),
                     .type = update.type,
                     .access = access_of(queue, update),
                     .constants = {static_cast<int>(update.terms.rank), policy.group_size,
                                   policy.members_per_thread, policy.resident_groups,
                                   is_triangle(update), update.alpha.address.handle == nullptr}});
  const auto size = static_cast<Index>(referenced_elements(update.shape));
  const Index threads = divide_up(update.members, policy.members_per_thread) * size;
  launch_update(queue, kernels, {divide_up(threads, policy.group_size), policy.group_size}, update,
                static_cast<int>(size));
}

}  // namespace

void run_update(GpuQueue& queue, const Update& update) {
  const bool is_flat = !is_triangle(update) && update.shape.rows < 64 && update.members == 1 &&
                       !access_of(queue, update).tables;
  const Update batch = is_flat ? columns_as_members(update) : update;
  if (batch.members >= 8 && batch.shape.rows <= 512 &&
      referenced_elements(batch.shape) <= (1 << 18)) {
    run_update(queue, batch, choose_small_update_policy(queue, batch));
  } else {
    run_tuned(queue, Family::rank_update, update, [&](const Settings& settings) {
      run_update(queue, with_tuned_policy(queue, update, settings),
                 choose_tile_update_policy(queue, update, settings));
    });
  }
}

}  // namespace headrace::gpu
