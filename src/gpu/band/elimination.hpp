#pragma once

#include "gpu/band/launch.hpp"

namespace headrace::gpu {

/// The launch of kernels/band/narrow.cl or wide.cl.
class EliminationPlan {
 public:
  /// Unless `call` is 0, it solves only the systems that that call's partition left in doubt.
  EliminationPlan(GpuQueue& queue, const detail::BandSolve& problem, Index call);

  /// After the header.
  Index scratch_bytes() const { return scratch_bytes_; }

  void run(void* scratch) const;

 private:
  GpuQueue& queue_;
  const detail::BandSolve& problem_;
  detail::BandSystems systems_;
  Elimination schedule_{};
  bool is_narrow_;
  int group_size_;
  Index scratch_bytes_;
};

}  // namespace headrace::gpu
