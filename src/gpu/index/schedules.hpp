#pragma once

// What the launch plans of selections, counts and scatters share.

#include <algorithm>

#include "core/index_math.hpp"
#include "gpu/fused/prologue.hpp"
#include "problems/index.hpp"

namespace headrace::gpu {

#include "kernels/index/schedules.h"

/// The most elements that a thread's unrolled code should compute: a power of two up to `limit`.
inline int unrolled_elements(const detail::Prologue& values, int limit) {
  const int cost = std::max(cost_of(values.bound.program->finish), 1);
  return static_cast<int>(detail::power_of_two_below(std::clamp(512 / cost, 1, limit)));
}

/// How many chunks of `vector` elements a thread loads before it computes any.
inline int batch_of(const detail::Prologue& values, int vector, int limit) {
  const ir::Program& program = *values.bound.program;
  Index words = 0;
  for (int k = 0; k < program.inputs; ++k) {
    if (!program.operands[k].is_index)
      words += detail::divide_up(vector * size_of(program.operands[k].type), 4);
  }
  const Index fitting =
      detail::power_of_two_below(std::max<Index>(24 / std::max<Index>(words, 1), 1));
  return std::clamp(std::min(unrolled_elements(values, 32) / vector, static_cast<int>(fitting)), 1,
                    limit);
}

}  // namespace headrace::gpu
