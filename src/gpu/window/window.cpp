#include "gpu/window/window.hpp"

#include <cstdlib>

#include "core/index_math.hpp"
#include "gpu/convolution/convolution.hpp"
#include "gpu/level2/arguments.hpp"
#include "gpu/window/arguments.hpp"
#include "gpu/window/tiles.hpp"

namespace headrace::gpu {
namespace {

using namespace detail;

const Recipe& direct_recipe() {
  static const Recipe& recipe =
      *new Recipe{.files = {"window/arguments.h", "window/fold.h", "window/direct.cl"},
                  .kernels = {"fold_windows", "gather_gradients", "sum_weight_gradients"},
                  .constants = {"GROUP_SIZE"}};
  return recipe;
}

window::Direction direction_of(const Sweep& sweep) {
  return {sweep.inputs, sweep.outputs, sweep.taps, sweep.stride, sweep.padding, sweep.dilation};
}

window::DirectArguments direct_arguments(const Windowing& p) {
  return {.x = window::place_of(p.x, p.type),
          .y = window::place_of(p.y, p.type),
          .weights = window::place_of(p.weights, p.type),
          .bias = window::place_of(p.bias, p.type),
          .indices = window::place_of(p.indices, Type::i64),
          .down = direction_of(p.down),
          .across = direction_of(p.across),
          .images = p.images,
          .groups = p.groups,
          .group_inputs = p.group_inputs,
          .group_outputs = p.group_outputs,
          .fold = static_cast<Index>(p.fold),
          .counts_padding = p.counts_padding ? 1 : 0,
          .channels_first = std::abs(p.x.channel) < std::abs(p.x.column) ? 1 : 0};
}

void run_directly(GpuQueue& queue, const Windowing& p) {
  const int group_size = group_size_on(queue, 256);
  const Kernels& kernels = queue.kernels({.recipe = &direct_recipe(),
                                          .type = p.type,
                                          .access = window::access_of(queue, p),
                                          .constants = {group_size}});
  const auto launch = [&](int kernel, Index threads, const Windowing& q) {
    queue.launch(kernels[kernel], {divide_up(threads, group_size), group_size}, direct_arguments(q),
                 q.x.handle, q.weights.handle, q.bias.handle, q.y.handle, q.indices.handle);
  };
  const Index plane = p.down.outputs * p.across.outputs;
  const Index outputs = p.images * p.channels() * plane;
  if (p.pass == WindowPass::forward) return launch(0, outputs, p);
  if (p.pass == WindowPass::weight_gradient) {
    const Index weights = p.channels() * p.group_inputs * p.down.taps * p.across.taps;
    return queue.launch(kernels[2], {weights, group_size}, direct_arguments(p), p.x.handle,
                        p.weights.handle, p.y.handle);
  }
  Windowing gradient = p;
  if (p.fold == WindowFold::max) {
    gradient.indices = {queue.scratch(outputs * size_of(Type::i64)),
                        0,
                        p.groups * plane,
                        plane,
                        p.across.outputs,
                        1};
    Windowing search = gradient;
    search.x = p.forward_x;
    search.y = {};
    launch(0, outputs, search);
  }
  launch(1, p.images * p.groups * p.group_inputs * p.down.inputs * p.across.inputs, gradient);
}

}  // namespace

void run_windowing(GpuQueue& queue, const Windowing& p) {
  if (window::try_tiles(queue, p)) return;
  if (p.weights_gradient.handle) {
    for (const Windowing& pass : separate_gradients(p)) run_windowing(queue, pass);
  } else if (!try_convolution_by_products(queue, p)) {
    run_directly(queue, p);
  }
}

}  // namespace headrace::gpu
