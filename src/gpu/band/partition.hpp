#pragma once

#include "gpu/band/launch.hpp"

namespace headrace::gpu {

/// The launches of kernels/band/partition.cl for tridiagonal systems.
class PartitionPlan {
 public:
  /// `call` marks scratch if some system is left in doubt.
  PartitionPlan(GpuQueue& queue, const detail::BandSolve& problem, Index call);

  /// After the header.
  Index scratch_bytes() const { return levels_.back().above_at * size_of(problem_.type); }

  void run(void* scratch) const;

 private:
  /// How many systems of a group have `bytes` of a row between them.
  Index systems_in(Index bytes) const;

  /// How many nodes of a system a group takes.
  Index width_for(Index nodes) const;

  void launch(std::size_t depth, bool reduces, void* scratch) const;

  GpuQueue& queue_;
  const detail::BandSolve& problem_;
  bool is_across_;  // neighbouring systems lie closer together than neighbouring rows
  int group_size_;
  std::vector<PartitionLevel> levels_;
};

}  // namespace headrace::gpu
