#pragma once

#include "gpu/queue.hpp"
#include "problems/window.hpp"

namespace headrace::gpu::window {

#include "kernels/window/arguments.h"

static_assert(FOLD_MAX == static_cast<int>(detail::WindowFold::max) &&
              FOLD_AVERAGE == static_cast<int>(detail::WindowFold::average) &&
              FOLD_WEIGHTED_SUM == static_cast<int>(detail::WindowFold::weighted_sum));

inline ImagePlace place_of(const detail::Images& images, Type type) {
  const Index size = size_of(type);
  return {images.offset, images.image * size, images.channel * size, images.row * size,
          images.column * size};
}

/// The policies are in the order that kernels/window/fold.h expects.
inline Access access_of(const GpuQueue& queue, const detail::Windowing& p) {
  return {.policies = queue.policies_for(
              std::array{p.weights.policy, p.x.policy, p.y.policy, p.bias.policy})};
}

}  // namespace headrace::gpu::window
