#pragma once

#include <algorithm>
#include <atomic>

#include "core/index_math.hpp"
#include "cpu/threads.hpp"
#include "headrace/cache.hpp"
#include "problems/tiling.hpp"

namespace headrace::cpu {

/// A matrix this small is done before a second thread could help.
inline constexpr double small_matrix_bytes = 160 << 10;

/// What a thread can count on keeping in its core's own caches.
inline constexpr double own_cache_bytes = 512 << 10;

/// About how many elements the shape references. A small call cannot afford the exact count.
inline double elements_to_move(const detail::Shape& shape) {
  const Index diagonals = shape.below + shape.above + 1;
  const auto in_column = static_cast<double>(std::min(diagonals, shape.rows));
  const double in_all = in_column * static_cast<double>(shape.columns);
  return in_all < 8192 ? in_all : referenced_elements(shape);
}

/// Whether a call that moves `bytes` must find most of them in memory.
inline bool outgrows_cache(double bytes) { return bytes > (24 << 20); }

/// Whether an output of such a call is written past the caches.
inline bool streams_stores(CachePolicy policy, double bytes) {
  if (policy == CachePolicy::streaming || policy == CachePolicy::write_through) return true;
  return policy != CachePolicy::keep && outgrows_cache(bytes);
}

/// How many threads `bytes` of traffic justify.
inline int threads_for(double bytes) {
  if (bytes < small_matrix_bytes) return 1;
  return static_cast<int>(std::min<double>(bytes / (8 << 10), available_threads()));
}

/// Runs task(k, thread) for each k below `count`. `thread` is below `threads`, and no two tasks
/// with the same one run at once. Tasks are taken `run` at a time: a thread's first run is the same
/// at every call, so it may find that data still in its own cache. Tasks must not throw.
template <class Task>
void parallel_for(int threads, Index count, Index run, const Task& task) {
  if (threads == 1 || count <= run) {
    for (Index k = 0; k < count; ++k) task(k, 0);
    return;
  }
  const auto shares = static_cast<int>(std::min<Index>(threads, detail::divide_up(count, run)));
  struct alignas(64) {
    std::atomic<Index> first;
  } next{shares * run};
  on_threads(shares, [&task, &next, count, run, shares](int thread) {
    for (Index first = thread * run; first < count;) {
      for (Index k = first; k < std::min(first + run, count); ++k) task(k, thread);
      if (shares * run >= count) return;
      first = next.first.fetch_add(run, std::memory_order_relaxed);
    }
  });
}

/// Runs task(0) ... task(count - 1), each on whichever thread is free.
template <class Task>
void parallel_for(int threads, Index count, const Task& task) {
  parallel_for(threads, count, 1, [&](Index k, int /*thread*/) { task(k); });
}

/// How many of `count` neighbouring tasks a thread should take at once: enough to make a long
/// stream for the prefetcher, if that leaves each thread several turns. Work that fits the threads'
/// private caches is divided statically.
inline Index run_of_tasks(int threads, Index count, double bytes_in_all) {
  if (threads == 1 || count == 0) return 1;
  if (bytes_in_all <= threads * own_cache_bytes) return detail::divide_up(count, threads);
  const double turns = std::max(4.0 * threads, bytes_in_all / (4 << 20));
  return std::max<Index>(1, static_cast<Index>(static_cast<double>(count) / turns));
}

/// Runs task(member, tile, thread) for every tile of every member, on threads_for(bytes) threads.
template <class Task>
void for_each_tile(const detail::Tiling& tiling, Index members, double bytes, const Task& task) {
  const int threads = threads_for(bytes);
  const Index slots = slot_count(tiling);
  const Index count = members * slots;
  parallel_for(threads, count, run_of_tasks(threads, count, bytes), [&](Index k, int thread) {
    const Index slot = k % slots;
    const detail::Tile tile =
        tile_in_slot(tiling, slot / tiling.slots_per_pair, slot % tiling.slots_per_pair);
    if (tile.rows > 0) task(k / slots, tile, thread);
  });
}

}  // namespace headrace::cpu
