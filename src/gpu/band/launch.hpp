#pragma once

// What the launches of the band solves' kernels share.

#include "gpu/level2/arguments.hpp"
#include "problems/band.hpp"

namespace headrace::gpu {

#include "kernels/band/schedules.h"

/// A family of programs with one kernel, and a recipe for each precision.
class BandKernel {
 public:
  BandKernel(std::string_view helpers, std::string_view file, const std::string& name,
             const std::vector<std::string_view>& constants) {
    for (const bool is_double : {false, true}) {
      recipes_[is_double ? 1 : 0] = {
          {"band/systems.h", "band/schedules.h", is_double ? "band/f64.h" : "band/f32.h",
           "band/operands.h", helpers, file},
          {name},
          constants};
    }
  }

  template <class Schedule>
  void launch(GpuQueue& queue, const detail::BandSolve& problem,
              const decltype(Variant::constants)& constants, const driver::Grid& grid,
              const detail::BandSystems& systems, const Schedule& schedule, void* scratch) const {
    const auto& [below, middle, above, b, x, status] = problem.memories;
    const Kernels& kernels =
        queue.kernels({.recipe = &recipes_[real_type(problem.type) == Type::f64 ? 1 : 0],
                       .type = problem.type,
                       .access = access_of(queue, problem.type, {below, middle, above, b, x}),
                       .constants = constants});
    queue.launch(kernels[0], grid, systems, schedule, below.handle, middle.handle, above.handle,
                 b.handle, x.handle, status.handle, scratch);
  }

 private:
  std::array<Recipe, 2> recipes_;
};

}  // namespace headrace::gpu
