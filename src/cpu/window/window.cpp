#include "cpu/window/window.hpp"

#include "cpu/convolution/convolution.hpp"
#include "problems/window_tiles.hpp"

namespace headrace::cpu {

using namespace detail;

void run_windowing(QueueImpl& queue, const Windowing& p) {
  // Lines transpose nothing, but pay for each row and each tap.
  const Index line = p.across.outputs * (p.x.channel == 1 ? p.groups : 1);
  const Index lanes = with_planes_as(true, p).groups;
  const bool prefers_lines = lanes < 8 || (line >= 48 && p.down.taps * p.across.taps <= 9);
  if ((prefers_lines && try_windowing_by_lines(queue, p)) || try_windowing_by_lanes(queue, p))
    return;
  if (p.weights_gradient.handle) {
    for (const Windowing& pass : separate_gradients(p)) run_windowing(queue, pass);
  } else if (!try_convolution_by_products(queue, p)) {
    const bool has_one_output = p.pass == WindowPass::forward && !p.indices.handle;
    has_one_output ? fold_windows_directly(p) : run_windowing_by_planes(queue, p);
  }
}

}  // namespace headrace::cpu
