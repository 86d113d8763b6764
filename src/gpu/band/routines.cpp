#include "gpu/band/routines.hpp"

#include <algorithm>
#include <atomic>

#include "gpu/band/elimination.hpp"
#include "gpu/band/partition.hpp"

namespace headrace::gpu {

void run_band_solve(GpuQueue& queue, const detail::BandSolve& problem) {
  if (problem.systems.below > 1 || problem.systems.above > 1) {
    const EliminationPlan plan{queue, problem, 0};
    return plan.run(queue.scratch(BAND_SCRATCH_HEADER + plan.scratch_bytes()));
  }
  // With a new mark for each call, scratch need not be cleared. A stale one costs only time.
  static std::atomic<Index> calls = 0;
  const Index call = ++calls;
  const PartitionPlan first{queue, problem, call};
  const EliminationPlan second{queue, problem, call};
  void* const scratch =
      queue.scratch(BAND_SCRATCH_HEADER + std::max(first.scratch_bytes(), second.scratch_bytes()));
  first.run(scratch);
  second.run(scratch);
}

}  // namespace headrace::gpu
