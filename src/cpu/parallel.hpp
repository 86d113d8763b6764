#pragma once

#include <omp.h>

#include <algorithm>

#include "headrace/type.hpp"

namespace headrace::cpu {

/// As many threads as `bytes` of traffic repay: waking one costs about as much as moving 128 KiB.
inline int threads_for(double bytes) {
  const double repaid = bytes / (128 << 10);
  return repaid < 2 ? 1 : static_cast<int>(std::min<double>(repaid, omp_get_max_threads()));
}

/// Runs task(0) ... task(count - 1), each on whichever thread is free. Tasks must not throw.
template <class Task>
void parallel_for(int threads, Index count, const Task& task) {
  if (threads == 1 || count == 1) {
    for (Index k = 0; k < count; ++k) task(k);
    return;
  }
#pragma omp parallel for schedule(dynamic) num_threads(threads)
  for (Index k = 0; k < count; ++k) task(k);
}

}  // namespace headrace::cpu
