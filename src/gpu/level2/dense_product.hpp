#pragma once

#include "gpu/queue.hpp"

namespace headrace::gpu {

/// How kernels/level2/product/dense_chunk.h divides a product. Counts of threads are powers of two.
struct DensePolicy {
  int group_size;
  int columns;       // a thread loads 16 bytes from each, together
  int threads_down;  // threads down one column
  Index steps;       // of a group along its outputs' terms, at most
};

DensePolicy choose_dense_policy(const GpuQueue& queue, const detail::Product& product,
                                const Settings& settings);
void run_dense_product(GpuQueue& queue, const detail::Product& product, const DensePolicy& policy);

}  // namespace headrace::gpu
