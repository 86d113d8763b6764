#pragma once

#include "gpu/fused/walk.hpp"

namespace headrace::gpu {

/// How the kernels divide a scan. The first three are powers of two.
struct ScanPolicy {
  int group_size;
  int words_per_thread;  // of states, in one step
  int bytes_across;      // the least that a group reads of each row, where lines run down columns
  int least_blocks;      // with fewer blocks of lines, each is cut into segments
  int resident_threads;  // on one compute unit, where the compiler takes that hint
  int lag;               // of a chained scan, in groups; a new value compiles nothing
  bool prefetches;       // in a chained scan
  CachePolicy cache;
};

ScanPolicy choose_scan_policy(const GpuQueue& queue, const detail::Scanning& scanning,
                              const Settings& settings);
void run_scan(GpuQueue& queue, const detail::Scanning& scanning, const ScanPolicy& policy);

}  // namespace headrace::gpu
