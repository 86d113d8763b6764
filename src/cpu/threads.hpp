#pragma once

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "headrace/type.hpp"

namespace headrace::cpu {

/// OpenMP's count, or 1 on a thread that has come through a fork.
int available_threads();

/// One of `threads` threads that work on a call.
struct Worker {
  int thread;
  int threads;
};

/// Calls work(worker) on up to `threads` threads at once. It must not throw.
///
/// The whole OpenMP team takes part, because libgomp ends the threads that a smaller team leaves
/// out, and must start them again for the next larger one.
template <class Work>
void on_threads(int threads, const Work& work) {
  if (threads == 1) return work(Worker{0, 1});
#pragma omp parallel
  {
    const Worker worker{omp_get_thread_num(), std::min(threads, omp_get_num_threads())};
    if (worker.thread < worker.threads) work(worker);
  }
}

/// Spins, since most waits end sooner than a system call would. Then it yields, since the awaited
/// thread may need this core.
template <class Condition>
void wait_until(const Condition& holds) {
  for (int tries = 0; !holds(); ++tries) {
    if (tries > 20000) std::this_thread::yield();
  }
}

/// Tasks that workers take `run` at a time. A worker's first run is the same at every call, so it
/// may find that data still in its own cache.
class Round {
 public:
  Round(Index count, Index run) : count_{count}, run_{run} {}

  /// Calls task(k) for this worker's share of the tasks.
  template <class Task>
  void take_part(Worker worker, const Task& task) {
    const Index first_shared = worker.threads * run_;
    for (Index first = worker.thread * run_; first < count_;) {
      for (Index k = first; k < std::min(first + run_, count_); ++k) task(k);
      if (first_shared >= count_) return;
      first = first_shared + taken_.fetch_add(run_, std::memory_order_relaxed);
    }
  }

  /// Returns when every worker has taken its part.
  void wait_for_all(Worker worker) {
    ++finished_;
    wait_until([&] { return finished_ == worker.threads; });
  }

 private:
  Index count_;
  Index run_;
  alignas(64) std::atomic<Index> taken_ = 0;
  alignas(64) std::atomic<int> finished_ = 0;
};

}  // namespace headrace::cpu
