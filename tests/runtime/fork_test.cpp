// A forked child works on the CPU, and is refused its parent's other devices. It never hangs.

#include <sys/wait.h>

#include <latch>
#include <thread>

#include "core/fork.hpp"
#include "support/clean_exit.hpp"
#include "support/devices.hpp"
#include "support/failing_new.hpp"
#include "support/sample_calls.hpp"

namespace headrace::testing {
namespace {

/// Whether `work` returns true in a child, which then exits as usual.
bool holds_in_child(const std::function<bool()>& work) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    const int status = work() ? 0 : 1;
    // A leak checker would report what the lost threads held.
    FailingNew::works() ? std::exit(status) : _exit(status);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

void pause_for_fork(std::latch& entered) {
  entered.count_down();
  std::this_thread::sleep_for(std::chrono::milliseconds{100});
}

bool cpu_sums() {
  Queue queue{Device::open("cpu")};
  const Array<float> sum{queue, {}};
  asum(queue, ones(queue, Type::f32, {1 << 20}), sum);
  return sum.download(queue)[0] == 1 << 20;
}

TEST(CpuFork, WaitsForALockOfAnotherThread) {
  detail::ForkSafeMutex mutex;
  bool is_whole = false;
  std::latch entered{1};
  const std::jthread other{[&] {
    const std::scoped_lock lock{mutex};
    pause_for_fork(entered);
    is_whole = true;
  }};
  entered.wait();
  EXPECT_TRUE(holds_in_child([&] {
    const std::scoped_lock lock{mutex};
    return is_whole;
  }));
}

TEST(CpuFork, WaitsForAStaticThatAnotherThreadIsMaking) {
  expect_clean_exit([] {
    std::latch entered{1};
    const auto value = [&] {
      static const int made = (pause_for_fork(entered), 7);
      return made;
    };
    const std::jthread other{value};
    entered.wait();
    return holds_in_child([&] { return value() == 7; });
  });
}

TEST(CpuFork, ChildComputesWhileItsParentMakesItsFirstCalls) {
  expect_clean_exit([] {
    const auto make_calls = [] {
      Queue queue{Device::open("cpu")};
      tuning_status(queue.device());
      for (const std::string_view kernel : sample_kernels())
        result_of(queue, sample_call(queue, kernel, Type::f32, 100));
      return cpu_sums();
    };
    const std::jthread other{[&](const std::stop_token& stop) {
      while (!stop.stop_requested()) make_calls();
    }};
    for (int turn = 0; turn < 10; ++turn) {
      if (!holds_in_child(make_calls)) return false;
    }
    return true;
  });
}

class Forked : public OnDevice {};
ON_EVERY_DEVICE(Forked);

TEST_P(Forked, ChildIsRefusedEveryDeviceButTheCpuAndExits) {
  const Device device = queue().device();
  std::optional<Queue> used{device};
  std::optional x{Array<float>{*used, {4}}};
  const std::vector<std::function<void()>> calls{[&] { full(*used, *x, 1); },
                                                 [&] { used->wait(); },
                                                 [&] { used->wait_for(queue()); },
                                                 [&] { used->allocate(Type::f32, {4}); },
                                                 [&] { x->upload(*used, std::vector<float>(4)); },
                                                 [&] { x->download(*used); },
                                                 [&] { Map{"x += 1"}(*used, {{"x", *x}}); },
                                                 [&] { Timer{*used, {1, 0, true}}.seconds([] {}); },
                                                 [&] { Queue{device}.wait(); }};
  calls[0]();
  const std::size_t devices = Device::all().size();
  EXPECT_TRUE(holds_in_child([&] {
    std::size_t refusals = 0;
    for (const auto& call : calls) {
      try {
        call();
      } catch (const Error& error) {
        refusals += std::string_view{error.what()}.find("was forked") != std::string_view::npos;
      }
    }
    x.reset();
    used.reset();
    return refusals == (device.info().backend == Backend::cpu ? 0 : calls.size()) &&
           Device::all().size() == devices && cpu_sums();
  }));
  EXPECT_NO_THROW(used->wait());
}

}  // namespace
}  // namespace headrace::testing
