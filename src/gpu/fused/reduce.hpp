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

/// Whether a walk along the folded axes meets the terms in the order that ir::Runs needs.
bool folds_in_runs(const detail::Reduction& reduction);

/// The most terms that a thread should add one after another.
int longest_run(const ir::Program& program);

/// The instructions that one term costs, roughly.
int cost_of_term(const ir::Program& program, bool in_runs);

/// A group that combines the splits of folds has 2^this outputs.
int finish_shift_for(Index group_size, Index splits);

ReducePolicy choose_reduce_policy(const GpuQueue& queue, const detail::Reduction& reduction,
                                  const Settings& settings);
void run_reduce(GpuQueue& queue, const detail::Reduction& reduction, const ReducePolicy& policy);

}  // namespace headrace::gpu
