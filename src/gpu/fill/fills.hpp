#pragma once

#include "gpu/queue.hpp"

namespace headrace::gpu {

struct FillPolicy {
  int group_size;
  int chunks;  // of 16 bytes, for each thread
  CachePolicy cache;
};

FillPolicy choose_band_fill_policy(const GpuQueue& queue, const Settings& settings);

/// For random values and sequences.
FillPolicy choose_computed_fill_policy(const GpuQueue& queue, const detail::NumberedUnits& units,
                                       const Settings& settings);

void run_fill(GpuQueue& queue, const detail::RandomFill& fill, const FillPolicy& policy);
void run_fill(GpuQueue& queue, const detail::SequenceFill& fill, const FillPolicy& policy);
void run_fill(GpuQueue& queue, const detail::BandFill& fill, const FillPolicy& policy);
void run_fill(GpuQueue& queue, const detail::MatrixFill& fill);

}  // namespace headrace::gpu
