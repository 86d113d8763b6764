#include "gpu/index/routines.hpp"
#include "gpu/index/schedules.hpp"

namespace headrace::gpu {

void run_selection(GpuQueue& queue, const detail::Selection& problem) {
  static const FusedRecipe& mark =
      prologue_recipe({"common/group_sum.h", "index/tile.h", "index/batch.h", "index/mark.cl"},
                      {"mark"}, {"GROUP_SIZE", "BATCH"});
  static const FusedRecipe& pack = prologue_recipe(
      {"common/group_sum.h", "index/tile.h", "index/pack.cl"}, {"pack"}, {"GROUP_SIZE", "BATCH"});
  const auto& [pass, values, bits, counts, result] = problem;
  PrologueWalk walk{queue, values};
  const bool marks = pass == detail::Selection::Pass::mark;
  const int group_size = group_size_on(queue, detail::SELECTION_TILE_WORDS);
  const driver::Grid grid{detail::divide_up(walk.size(), detail::SELECTION_TILE), group_size, true};
  if (marks) {
    const int vector = walk.vector(unrolled_elements(values, 16));
    walk.launch(walk.kernels(mark, vector, {group_size, batch_of(values, vector, 8)})[0], grid,
                walk.size(), bits, counts);
  } else {
    walk.launch(walk.kernels(pack, 1, {group_size, batch_of(values, 1, 4)})[0], grid, bits, counts,
                result);
  }
}

}  // namespace headrace::gpu
