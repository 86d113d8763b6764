#include "gpu/window/window.hpp"

#include <cstdlib>

#include "core/index_math.hpp"
#include "gpu/level2/arguments.hpp"
#include "gpu/window/arguments.hpp"
#include "gpu/window/tiles.hpp"

namespace headrace::gpu {
namespace {

using namespace detail;

const Recipe& direct_recipe() {
  static const Recipe& recipe =
      *new Recipe{.files = {"window/arguments.h", "window/fold.h", "window/direct.cl"},
                  .kernels = {"fold_windows"},
                  .constants = {"GROUP_SIZE"}};
  return recipe;
}

window::Direction direction_of(const Sweep& sweep) {
  return {sweep.inputs, sweep.outputs, sweep.taps, sweep.stride, sweep.padding, sweep.dilation};
}

void run_directly(GpuQueue& queue, const Windowing& p) {
  const window::DirectArguments arguments{
      .x = window::place_of(p.x, p.type),
      .y = window::place_of(p.y, p.type),
      .weights = window::place_of(p.weights, p.type),
      .bias = window::place_of(p.bias, p.type),
      .down = direction_of(p.down),
      .across = direction_of(p.across),
      .outputs = p.images * p.channels() * p.down.outputs * p.across.outputs,
      .channels = p.channels(),
      .group_inputs = p.group_inputs,
      .group_outputs = p.group_outputs,
      .fold = static_cast<Index>(p.fold),
      .counts_padding = p.counts_padding ? 1 : 0,
      .channels_first = std::abs(p.x.channel) < std::abs(p.x.column) ? 1 : 0};
  const int group_size = group_size_on(queue, 256);
  const Kernels& kernels = queue.kernels({.recipe = &direct_recipe(),
                                          .type = p.type,
                                          .access = window::access_of(queue, p),
                                          .constants = {group_size}});
  queue.launch(kernels[0], {divide_up(arguments.outputs, group_size), group_size}, arguments,
               p.x.handle, p.weights.handle, p.bias.handle, p.y.handle);
}

}  // namespace

void run_windowing(GpuQueue& queue, const Windowing& windowing) {
  if (!window::try_tiles(queue, windowing)) run_directly(queue, windowing);
}

}  // namespace headrace::gpu
