#pragma once

#include "gpu/fused/walk.hpp"

namespace headrace::gpu {

/// How kernels/fused/reduce.cl divides a reduction. Every number is a power of two.
struct ReducePolicy {
  int group_size;
  int bytes_per_step;  // that a thread loads of its largest input, if the expression is short
  int steps;           // of a thread, where there is enough work
  int threads_across;  // on neighbouring outputs, where those are neighbours in memory
  bool widens_groups;  // where rows of short elements are not aligned
  CachePolicy cache;
};

ReducePolicy choose_reduce_policy(const GpuQueue& queue, const detail::Reduction& reduction,
                                  const Settings& settings);
void run_reduce(GpuQueue& queue, const detail::Reduction& reduction, const ReducePolicy& policy);

}  // namespace headrace::gpu
