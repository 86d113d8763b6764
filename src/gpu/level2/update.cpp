#include "gpu/level2/update.hpp"

#include <algorithm>

#include "core/tiling.hpp"
#include "gpu/level2/arguments.hpp"
#include "gpu/level2/routines.hpp"

namespace headrace::gpu {
namespace {

using namespace detail;

const Recipe& recipe() {
  static const Recipe& recipe =
      level2_recipe("level2/update.cl", {"update_tiles", "update_small"},
                    {"RANK", "GROUP_SIZE", "THREADS_DOWN", "ROWS_PER_THREAD", "COLUMNS_PER_STEP",
                     "MEMBERS_PER_THREAD"});
  return recipe;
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

}  // namespace

void run_update(GpuQueue& queue, const Update& update) {
  const Shape& shape = update.shape;
  const bool is_direct = !update.a.indirect && !update.x.address.indirect &&
                         !update.y.address.indirect && !update.alpha.address.indirect;
  const bool is_flat =
      shape.below > 0 && shape.above > 0 && shape.rows < 64 && update.members == 1 && is_direct;
  const auto element = static_cast<int>(size_of(update.type));
  // Tall tiles write the longest runs, but a short triangle leaves much of them empty.
  const int group_size = group_size_on(queue, 256);
  const bool is_short = shape.rows <= 4000;
  UpdatePolicy policy{group_size, is_short ? std::min(64, group_size) : group_size, 32 / element, 2,
                      8};
  if (update.type == Type::f64) policy = {group_size, policy.threads_down, 2, 4, 8};
  if (update.type == Type::c64)
    policy = {group_size, policy.threads_down, 2, 1, 4, is_short ? 2 : 1};
  run_update(queue, is_flat ? columns_as_members(update) : update, policy);
}

void run_update(GpuQueue& queue, const Update& update, const UpdatePolicy& policy) {
  // A real alpha needs only a part's alignment.
  const Address whole_alpha = update.terms.real_alpha != 0
                                  ? Address{.indirect = update.alpha.address.indirect}
                                  : update.alpha.address;
  const Kernels& kernels = queue.kernels(
      {.recipe = &recipe(),
       .type = update.type,
       .access = access_of(queue, update.type,
                           {update.a, update.x.address, update.y.address, whole_alpha}),
       .constants = {static_cast<int>(update.terms.rank), policy.group_size, policy.threads_down,
                     policy.rows_per_thread, policy.columns_per_step, policy.members_per_thread}});
  UpdateArguments arguments{.shape = update.shape,
                            .terms = update.terms,
                            .members = update.members,
                            .a = place_of(update.a),
                            .x = place_of(update.x),
                            .y = place_of(update.y),
                            .alpha = place_of(update.alpha, update.type)};
  const auto launch = [&](std::size_t kernel, Index groups, const auto&... schedule) {
    queue.launch(kernels[kernel], {groups, policy.group_size}, arguments, schedule...,
                 update.a.handle, update.x.address.handle, update.y.address.handle,
                 update.alpha.address.handle);
  };

  const double size = referenced_elements(update.shape);
  if (update.members >= policy.members_per_thread && update.shape.rows <= 512 &&
      size <= (1 << 18)) {
    const Index threads =
        divide_up(update.members, policy.members_per_thread) * static_cast<Index>(size);
    return launch(1, divide_up(threads, policy.group_size), static_cast<int>(size));
  }
  const Tiling tiling = make_tiling(
      update.shape, Index{policy.threads_down} * policy.rows_per_thread,
      Index{policy.steps} * policy.columns_per_step * policy.group_size / policy.threads_down);
  launch(0, update.members * slot_count(tiling), tiling, static_cast<unsigned>(slot_count(tiling)));
}

}  // namespace headrace::gpu
