#include "gpu/roof.hpp"

#include <algorithm>

#include "core/index_math.hpp"

namespace headrace::gpu {
namespace {

/// Reading one piece from a cache takes less time than starting a group, so a group reads several.
constexpr int pieces_per_group = 16;

const Recipe& recipe() {
  static const Recipe& recipe =
      *new Recipe{.files = {"roof.cl"},
                  .kernels = {"read_blocks", "fill_blocks", "copy_blocks", "reread_blocks"},
                  .constants = {"GROUP_SIZE", "BLOCKS_PER_THREAD", "PIECES_PER_GROUP"}};
  return recipe;
}

}  // namespace

RoofPolicy choose_roof_policy(const DeviceInfo& info, Traffic traffic) {
  const auto group_size =
      static_cast<int>(std::min<Index>(512, detail::power_of_two_below(info.max_group_size)));
  return {group_size, traffic == Traffic::read ? 2 : 1};
}

void run_roof_pass(GpuQueue& queue, const detail::RoofPass& pass, const RoofPolicy& policy) {
  const Kernels& kernels =
      queue.kernels({.recipe = &recipe(),
                     .constants = {policy.group_size, policy.blocks_per_thread, pieces_per_group}});
  const Index blocks_per_group = Index{policy.group_size} * policy.blocks_per_thread;
  const driver::Grid grid{detail::divide_up(pass.blocks, blocks_per_group), policy.group_size};
  if (pass.passes > 0) {
    const Index pieces = grid.groups * pass.passes;
    queue.launch(kernels[3], {detail::divide_up(pieces, pieces_per_group), policy.group_size},
                 pieces, static_cast<unsigned>(grid.groups), pass.source, pass.target);
  } else if (pass.traffic == Traffic::fill) {
    queue.launch(kernels[1], grid, pass.blocks, detail::roof_fill_multiplier, pass.target);
  } else {
    queue.launch(kernels[pass.traffic == Traffic::read ? 0 : 2], grid, pass.blocks, pass.source,
                 pass.target);
  }
}

}  // namespace headrace::gpu
