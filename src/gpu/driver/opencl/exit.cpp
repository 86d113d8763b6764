#include "gpu/driver/opencl/exit.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <mutex>
#include <thread>

namespace headrace::driver {
namespace {

/// The wait has a limit, because work may depend on an event that nobody will complete.
constexpr std::chrono::seconds longest_exit_wait{10};

struct LiveQueues {
  std::mutex mutex;
  std::vector<Owned<cl_command_queue>::weak_type> all;
};

LiveQueues& live_queues() {
  static LiveQueues& queues = *new LiveQueues;
  return queues;
}

/// A forked child has the queues, but none of the driver's threads.
constinit std::atomic<pid_t> process_with_queues = 0;

void finish_before(cl_command_queue queue, std::chrono::steady_clock::time_point deadline) {
  cl_event marker = nullptr;
  if (opencl().clEnqueueMarkerWithWaitList(queue, 0, nullptr, &marker) != CL_SUCCESS) return;
  opencl().clFlush(queue);
  cl_int status = CL_COMPLETE;
  while (opencl().clGetEventInfo(marker, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status,
                                 nullptr) == CL_SUCCESS &&
         status > CL_COMPLETE && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::microseconds{100});
  opencl().clReleaseEvent(marker);
}

constinit std::atomic_flag has_waited;

void finish_live_queues() {
  if (process_with_queues != getpid() || has_waited.test_and_set()) return;
  const auto deadline = std::chrono::steady_clock::now() + longest_exit_wait;
  const std::scoped_lock lock{live_queues().mutex};
  for (const auto& queue : live_queues().all) {
    if (const Owned<cl_command_queue> held = queue.lock()) finish_before(held.get(), deadline);
  }
}

/// `exit` destroys the calling thread's thread-local objects before any static one, so this runs
/// first.
struct MainThreadEnd {
  // NOLINTNEXTLINE(bugprone-exception-escape): opencl() has been called if there is a queue
  ~MainThreadEnd() { finish_live_queues(); }
};

bool is_main_thread() { return syscall(SYS_gettid) == getpid(); }  // gettid() needs glibc 2.30

[[gnu::constructor]] void watch_main_thread() {
  if (!is_main_thread()) return;
  thread_local const MainThreadEnd end;
}

}  // namespace

void finish_at_exit(const Owned<cl_command_queue>& queue) {
  const std::scoped_lock lock{live_queues().mutex};
  std::erase_if(live_queues().all, [](const auto& other) { return other.expired(); });
  live_queues().all.emplace_back(queue);
  process_with_queues = getpid();
  if (!is_main_thread()) return;
  // This one is newer than the driver's own thread-local objects, and so ends while they live.
  thread_local const MainThreadEnd end;
}

void finish_before_present_statics() {
  if (std::atexit(finish_live_queues) != 0) throw std::bad_alloc{};
}

}  // namespace headrace::driver
