#include <algorithm>
#include <numeric>

#include "gpu/level2/arguments.hpp"
#include "gpu/level2/routines.hpp"
#include "problems/tiling.hpp"
#include "tuning/run.hpp"

namespace headrace::gpu {
namespace {

using namespace detail;

constexpr Index longest_flat_column = 192;

/// The constants of kernels/level2/update/update_tile.h. The first four are powers of two.
struct TileUpdatePolicy {
  int group_size;
  int threads_down;
  int rows_per_thread;
  int columns_per_step;
  int resident_groups;  // on one compute unit, where the compiler takes that hint
};

/// The constants of kernels/level2/update/small_update.cl.
struct SmallUpdatePolicy {
  int group_size;
  int members_per_thread;
  int resident_groups;
  bool loads_early;
  int members_apart;  // a new value compiles nothing
};

const Recipe& tile_recipe(bool is_single) {
  const auto make = [](std::string_view file, const std::string& kernel) -> const Recipe& {
    return level2_recipe(
        {"level2/single.h", "level2/update/update_element.h", "level2/update/update_tile.h", file},
        {kernel},
        {"RANK", "GROUP_SIZE", "THREADS_DOWN", "ROWS_PER_THREAD", "COLUMNS_PER_STEP",
         "RESIDENT_GROUPS", "ROW_SHIFT", "ACROSS_FIRST", "UNIT_STEPS"});
  };
  static const Recipe& single = make("level2/update/single_update.cl", "update_single");
  static const Recipe& batch = make("level2/update/tile_update.cl", "update_tiles");
  return is_single ? single : batch;
}

const Recipe& small_recipe() {
  static const Recipe& recipe = level2_recipe(
      {"level2/update/update_element.h", "level2/update/small_update.cl"}, {"update_small"},
      {"RANK", "GROUP_SIZE", "MEMBERS_PER_THREAD", "RESIDENT_GROUPS", "IS_TRIANGLE", "LOADS_EARLY",
       "HOST_ALPHA"});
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

/// Whether this is a batch of triangles whose tiles should be short and wide. Tall ones would lie
/// mostly outside them.
bool has_short_triangles(const Update& update) {
  return is_triangle(update) && update.members >= 8 && update.shape.rows <= 1024;
}

TileUpdatePolicy choose_tile_update_policy(const GpuQueue& queue, const Update& update,
                                           const Settings& settings) {
  const bool is_rank1 = update.terms.rank == 1;
  const auto element = static_cast<int>(size_of(update.type));
  if (has_short_triangles(update)) {
    const int group_size = group_size_on(queue, 128);
    const int down =
        std::max(queue.device().dialect().warp_size, update.shape.rows < 200 ? 32 : 64);
    return {group_size, std::min(down, group_size), 4, 16 / element, 8};
  }
  // Tall tiles write the longest runs, but a short matrix leaves much of them empty. The tall one
  // has no registers to spare, so tuned settings apply only to the short one.
  const bool is_tall = update.shape.rows * element >= (is_rank1 ? 16 : 64) << 10 &&
                       settings.values == Settings{}.values;
  const int rows = (is_tall ? 64 : 16 * update.terms.rank) / element;
  const int columns = is_tall ? 1 : 2;
  const auto down = static_cast<int>(power_of_two_above(std::clamp<Index>(
      divide_up(update.shape.rows, rows), queue.device().dialect().warp_size, 256)));
  const int group_size = group_size_on(queue, settings.get(Knob::group_size, 256));
  return {.group_size = group_size,
          .threads_down = std::min(settings.get(Knob::threads_down, down), group_size),
          .rows_per_thread = settings.get(Knob::rows_per_thread, rows),
          .columns_per_step = settings.get(Knob::columns_per_step, columns),
          .resident_groups = settings.get(Knob::resident_groups, is_rank1 ? 4 : 3)};
}

SmallUpdatePolicy choose_small_update_policy(const GpuQueue& queue, const Update& update,
                                             bool has_tables) {
  const bool is_light = update.type == Type::f32 && update.terms.rank == 1;
  const auto element = static_cast<int>(size_of(update.type));
  const auto member_bytes = static_cast<Index>(referenced_elements(update.shape)) * element;
  int members = update.type == Type::c64 ? 2 : 4;
  // Members that lie end to end fill whole cache lines in runs of this many, so that a thread whose
  // members are a run apart has aligned loads in them all.
  const Index run = 128 / std::gcd<Index>(member_bytes, 128);
  const bool has_runs =
      !has_tables && update.a.member_stride == member_bytes && update.members >= 64 * run;
  // Where members are not aligned to cache lines, an H100 is faster with fewer for each thread,
  // most of all in OpenCL.
  if (run > 1 && !has_runs && !has_tables) members = is_light ? 3 : 16 / element;
  // LOADS_EARLY gains there only for a table of pointers, and never in f32.
  const bool loads_early = update.shape.curve != 0 && has_tables && update.type != Type::f32;
  return {group_size_on(queue, 256), members, is_light ? 8 : 4, loads_early,
          has_runs ? static_cast<int>(run) : 1};
}

void run_update(GpuQueue& queue, const Update& update, const TileUpdatePolicy& policy) {
  const Tiling tiling =
      make_tiling(update.shape, Index{policy.threads_down} * policy.rows_per_thread,
                  Index{policy.columns_per_step} * policy.group_size / policy.threads_down);
  const Access access = tiled(access_of(queue, update), update.shape);
  const bool is_single = update.members == 1 && !access.tables;
  // Such an x would leave the cache between one column and the next.
  const bool across_first =
      !is_triangle(update) && update.shape.rows * size_of(update.type) >= (4 << 20);
  const Kernels& kernels = queue.kernels(
      {.recipe = &tile_recipe(is_single),
       .type = update.type,
       .access = access,
       .constants = {update.terms.rank, policy.group_size, policy.threads_down,
                     policy.rows_per_thread, policy.columns_per_step, policy.resident_groups,
                     static_cast<int>(tiling.row_shift), across_first, has_unit_steps(update)}});
  const Index slots = across_first ? tiling.panels * tiles_in_panel(tiling, 0) : slot_count(tiling);
  const driver::Grid grid{update.members * slots, policy.group_size};
  if (!is_single)
    return launch_update(queue, kernels, grid, update, tiling, static_cast<unsigned>(slots));

  static_assert(sizeof(SingleUpdate) + 4 * sizeof(void*) <= PROMPT_ARGUMENT_BYTES);
  const SingleUpdate single{.a_offset = update.a.offset,
                            .shape = update.shape,
                            .terms = update.terms,
                            .x = single_of(update.x),
                            .y = single_of(update.y),
                            .alpha = single_of(update.alpha, update.type),
                            .slots_per_pair = tiling.slots_per_pair};
  queue.launch(kernels[0], grid, single, update.a.handle, update.x.address.handle,
               update.y.address.handle, update.alpha.address.handle);
}

void run_small_updates(GpuQueue& queue, const Update& update) {
  const Access access = access_of(queue, update);
  const SmallUpdatePolicy policy = choose_small_update_policy(queue, update, access.tables);
  const Kernels& kernels =
      queue.kernels({.recipe = &small_recipe(),
                     .type = update.type,
                     .access = access,
                     .constants = {update.terms.rank, policy.group_size, policy.members_per_thread,
                                   policy.resident_groups, is_triangle(update), policy.loads_early,
                                   update.alpha.address.handle == nullptr}});
  const auto size = static_cast<Index>(referenced_elements(update.shape));
  const Index threads =
      round_up(divide_up(update.members, policy.members_per_thread), policy.members_apart) * size;
  launch_update(queue, kernels, {divide_up(threads, policy.group_size), policy.group_size}, update,
                static_cast<int>(size), policy.members_apart);
}

void run_flat_updates(GpuQueue& queue, const Update& update) {
  static const Recipe& recipe =
      level2_recipe({"level2/update/update_element.h", "level2/update/flat_update.cl"},
                    {"update_flat"}, {"RANK", "GROUP_SIZE", "ELEMENTS_PER_THREAD", "UNIT_STEPS"});
  const int group_size = group_size_on(queue, 256);
  const auto elements = static_cast<int>(32 / size_of(update.type));
  const Kernels& kernels =
      queue.kernels({.recipe = &recipe,
                     .type = update.type,
                     .access = access_of(queue, update),
                     .constants = {1, group_size, elements, has_unit_steps(update)}});
  const Shape& shape = update.shape;
  const Index blocks = divide_up(shape.rows * shape.columns, Index{group_size} * elements);
  launch_update(queue, kernels, {update.members * blocks, group_size}, update,
                static_cast<unsigned>(blocks), static_cast<unsigned>(group_size / shape.rows));
}

/// Whether to use small_update.cl, which leaves no thread idle. Tiles take fewer loads for each
/// element, which counts most in the narrow types and in rank 2.
bool suits_small_updates(const Update& update) {
  const Shape& shape = update.shape;
  if (!is_triangle(update)) {
    return update.members >= 8 && shape.rows <= 512 &&
           shape.rows * shape.columns <= (shape.rows <= longest_flat_column ? 1 << 15 : 1 << 18);
  }
  const bool is_packed = shape.curve != 0;
  const Index fewest_for_tiles = update.type == Type::f32 && !is_packed ? 90 : 200;
  return has_short_triangles(update) &&
         (shape.rows < fewest_for_tiles || update.type == Type::c64 ||
          (is_packed && update.terms.rank == 1));
}

}  // namespace

void run_update(GpuQueue& queue, const Update& update) {
  if (suits_small_updates(update)) {
    run_small_updates(queue, update);
  } else if (!is_triangle(update) && update.shape.rows <= longest_flat_column &&
             update.shape.pitch <= (1 << 20)) {
    run_flat_updates(queue, update);
  } else {
    run_tuned(queue, Family::rank_update, update, [&](const Settings& settings) {
      run_update(queue, with_tuned_policy(queue, update, settings),
                 choose_tile_update_policy(queue, update, settings));
    });
  }
}

}  // namespace headrace::gpu
