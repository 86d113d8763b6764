#pragma once

#include "gpu/queue.hpp"

namespace headrace::gpu {

struct FillPolicy {
  int group_size;
  int band_chunks;      // of 16 bytes, for each thread
  int computed_chunks;  // the same for random values and sequences, which cost more to set up
};

FillPolicy choose_fill_policy(const GpuQueue& queue);

void run_fill(GpuQueue& queue, const detail::RandomFill& fill, const FillPolicy& policy);
void run_fill(GpuQueue& queue, const detail::SequenceFill& fill, const FillPolicy& policy);
void run_fill(GpuQueue& queue, const detail::BandFill& fill, const FillPolicy& policy);
void run_fill(GpuQueue& queue, const detail::MatrixFill& fill);

}  // namespace headrace::gpu
