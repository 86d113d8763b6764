#include "gpu/band/elimination.hpp"

#include <algorithm>

#include "core/index_math.hpp"

namespace headrace::gpu {

using namespace detail;

EliminationPlan::EliminationPlan(GpuQueue& queue, const BandSolve& problem, Index call)
    : queue_{queue},
      problem_{problem},
      systems_{call == 0 ? problem.with_shared_matrices() : problem.systems} {
  const DeviceInfo& info = queue.device().info();
  const Index width = systems_.below + systems_.above + 1;
  is_narrow_ = systems_.below <= 16 && width <= 33 && width < group_size_on(queue, 128);
  group_size_ = group_size_on(queue, is_narrow_ ? 128 : 256);
  schedule_.call = call;
  schedule_.runs =
      divide_up(systems_.sides, std::min<Index>(32, group_size_ - (is_narrow_ ? width : 0)));
  schedule_.sides = divide_up(systems_.sides, schedule_.runs);
  const Index row = width + schedule_.sides + (is_narrow_ ? 0 : systems_.below);
  const Index job_bytes = systems_.n * row * size_of(problem.type);

  // Scratch stays with the queue, so it bounds the jobs in flight, the more so if few are expected.
  const Index budget =
      std::min(info.memory_bytes / (call == 0 ? 32 : 256), info.max_allocation_bytes / 2);
  const Index in_flight =
      std::clamp<Index>(budget / job_bytes, 1, systems_.members * schedule_.runs);
  schedule_.teams =
      is_narrow_ ? std::min(divide_up(in_flight, info.compute_units), group_size_ / row) : 1;
  const Index most_groups = info.compute_units * (call == 0 ? 2048 : 512) / group_size_;
  schedule_.groups = std::min(divide_up(in_flight, schedule_.teams), most_groups);
  scratch_bytes_ = schedule_.groups * schedule_.teams * job_bytes;
}

void EliminationPlan::run(void* scratch) const {
  static const auto& narrow = *new BandKernel{
      "band/pivoting.h", "band/narrow.cl", "solve_narrow", {"GROUP_SIZE", "BELOW", "ABOVE"}};
  static const auto& wide =
      *new BandKernel{"band/pivoting.h", "band/wide.cl", "solve_wide", {"GROUP_SIZE"}};
  const auto compiled_in = [&](Index diagonals) {
    return is_narrow_ ? static_cast<int>(diagonals) : 0;
  };
  (is_narrow_ ? narrow : wide)
      .launch(queue_, problem_,
              {group_size_, compiled_in(systems_.below), compiled_in(systems_.above)},
              {schedule_.groups, group_size_}, systems_, schedule_, scratch);
}

}  // namespace headrace::gpu
