#pragma once

#include <atomic>

#include "cpu/threads.hpp"

namespace headrace::cpu {

/// A pool of OpenMP threads that help a leader through many short rounds of tasks. A round waits
/// only for tasks that were taken, where a barrier would wait for every thread, even one that has
/// been preempted.
class ThreadPool {
 public:
  /// Calls lead(pool) on this thread. Neither it nor the tasks may throw.
  template <class Lead>
  static void gather(int threads, const Lead& lead) {
    ThreadPool pool{threads};
    on_threads(threads, [&](Worker worker) {
      if (worker.thread == 0) {
        lead(pool);
        pool.dismissed_ = true;
      }
      while (!pool.dismissed_) {
        pool.take_tasks();
        wait_until([&] { return pool.taken_ < pool.offered_ || pool.dismissed_; });
      }
    });
  }

  int threads() const { return threads_; }

  /// Runs task(0) ... task(count - 1). Only the leader calls this.
  template <class Task>
  void share(Index count, const Task& task) {
    task_ = &task;
    call_ = [](const void* erased, Index k) { (*static_cast<const Task*>(erased))(k); };
    first_ = offered_;
    offered_ += count;
    take_tasks();
    wait_until([&] { return finished_ >= offered_; });
  }

 private:
  explicit ThreadPool(int threads) : threads_{threads} {}

  // The counts run on from round to round, so a late thread cannot take a task twice.
  void take_tasks() {
    for (Index next = taken_; next < offered_;) {
      if (!taken_.compare_exchange_weak(next, next + 1)) continue;
      call_(task_, next - first_);
      ++finished_;
    }
  }

  int threads_;
  const void* task_ = nullptr;
  void (*call_)(const void*, Index) = nullptr;
  Index first_ = 0;
  std::atomic<Index> offered_ = 0;
  std::atomic<Index> taken_ = 0;
  std::atomic<Index> finished_ = 0;
  std::atomic<bool> dismissed_ = false;
};

}  // namespace headrace::cpu
