// `exit` with a live queue. An event holds the work back, so no result depends on a race.

#include <sys/wait.h>

#include <thread>

#include "gpu/driver/opencl/stream.hpp"
#include "support/clean_exit.hpp"
#include "support/devices.hpp"
#include "support/opencl_function.hpp"

namespace headrace::testing {
namespace {

class OpenClExit : public ::testing::Test {
 protected:
  void SetUp() override {
    if (const std::string why = why_absent(Backend::opencl); !why.empty())
      LEAVE_WITHOUT("opencl", why);
  }

  /// Leaves work on a queue that is never destroyed.
  static void queue_work_behind_gate() {
    static Queue& queue = *new Queue{Device::open("opencl:0")};
    static const View& x = *new View{zeros(queue, Type::f32, {4})};
    auto* const context = driver::context_of(static_cast<cl_command_queue>(queue.native_handle()));
    gate = OPENCL_FUNCTION(clCreateUserEvent)(context, nullptr);
    opencl::wait_for(queue, std::array{gate});
    Map{"x = x + 1"}(queue, {{"x", x}});
    done = opencl::mark(queue);
  }

  static void open_gate_soon() {
    std::thread{[] {
      std::this_thread::sleep_for(std::chrono::milliseconds{200});
      OPENCL_FUNCTION(clSetUserEventStatus)(gate, CL_COMPLETE);
    }}.detach();
  }

  /// In the place of a driver's static object: its destructor would find the work in this state.
  template <bool IsDone>
  static void expect_at_static_destruction() {
    std::atexit([] {
      const auto status = driver::query_value<cl_int>(driver::opencl().clGetEventInfo, done,
                                                      CL_EVENT_COMMAND_EXECUTION_STATUS);
      _exit((status == CL_COMPLETE) == IsDone ? 0 : 2);
    });
  }

  static inline cl_event gate = nullptr;
  static inline cl_event done = nullptr;
};

// The handlers give the status 0, so the children give 1.

TEST_F(OpenClExit, OnTheMainThreadWaitsBeforeTheNewestStaticIsDestroyed) {
  expect_clean_exit([] {
    queue_work_behind_gate();
    expect_at_static_destruction<true>();
    open_gate_soon();
    return false;
  });
}

TEST_F(OpenClExit, OnAnotherThreadWaitsBeforeStaticsOlderThanTheLastProgram) {
  expect_clean_exit([] {
    expect_at_static_destruction<true>();
    queue_work_behind_gate();
    open_gate_soon();
    std::thread{[] { std::exit(1); }}.join();
    return false;
  });
}

TEST_F(OpenClExit, GivesUpOnWorkThatNeverStarts) {
  expect_clean_exit([] {
    expect_at_static_destruction<false>();
    queue_work_behind_gate();
    alarm(60);
    return false;
  });
}

TEST_F(OpenClExit, OfAForkedChildDoesNotWait) {
  expect_clean_exit([]() -> bool {
    queue_work_behind_gate();
    if (fork() == 0) {
      alarm(8);
      std::atexit([] { _exit(0); });
      return false;
    }
    int status = -1;
    wait(&status);
    _exit(status == 0 ? 0 : 2);
  });
}

}  // namespace
}  // namespace headrace::testing
