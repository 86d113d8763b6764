// Each fault ends in a right result or a clear error, after which the queue still works.

#include <omp.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <fstream>
#include <future>
#include <latch>

#include "support/clean_exit.hpp"
#include "support/devices.hpp"
#include "support/failing_new.hpp"
#include "support/sample_calls.hpp"

namespace headrace::testing {
namespace {

std::vector<std::byte> sample_result(Queue& queue, std::string_view kernel, Index side) {
  return result_of(queue, sample_call(queue, kernel, Type::f32, side));
}

TEST(HostMemory, MayRunOutAtAnyAllocationOfAnyCall) {
  if (!FailingNew::works()) LEAVE_WITHOUT("no-sanitizer", "a sanitizer has replaced new");
  const Device cpu = Device::open("cpu");
  int failures = 0;
  for (const std::string_view kernel : sample_kernels()) {
    Queue reference{cpu};
    const auto expected = sample_result(reference, kernel, 300);
    for (long count = 1;; count += 1 + count / 16) {
      Queue queue{cpu};
      const SampleCall call = sample_call(queue, kernel, Type::f32, 300);
      {
        const FailingNew fault{count};
        try {
          call.run();
        } catch (const std::bad_alloc&) {
          ++failures;
        }
        if (!fault.has_failed()) break;
      }
      ASSERT_EQ(result_of(queue, call), expected) << kernel << ", allocation " << count;
    }
  }
  EXPECT_GT(failures, 100);
}

TEST(HostMemory, AtItsLimitRefusesArraysAndScratch) {
  if (!FailingNew::works()) LEAVE_WITHOUT("no-sanitizer", "a sanitizer needs its address space");
  expect_clean_exit([] {
    Queue queue{Device::open("cpu")};
    const auto expected = sample_result(queue, "mirrored-product", 300);
    const Index n = 20000;
    const Matrix a = symmetric(packed(queue.allocate(Type::f32, {n * (n + 1) / 2}), n, lower));
    const View vectors = queue.allocate(Type::f32, {2 * n});
    rlim_t pages = 0;
    std::ifstream{"/proc/self/statm"} >> pages;
    const rlimit limit{pages * getpagesize() + (4 << 20), RLIM_INFINITY};
    const auto finds_no_room = [](const std::function<void()>& call) {
      return is_refused(call, "the host cannot allocate", Error::Kind::out_of_memory);
    };
    return setrlimit(RLIMIT_AS, &limit) == 0 &&
           finds_no_room([&] { queue.allocate(Type::u8, {64 << 20}); }) && finds_no_room([&] {
             matvec(queue, 1, a, vectors.slice(0, n), 0, vectors.slice(n, n));
           }) &&
           sample_result(queue, "mirrored-product", 300) == expected;
  });
}

TEST(Fork, ChildComputesOnTheCpuAfterItsParentHasUsedATeam) {
  expect_clean_exit([] {
    omp_set_num_threads(4);
    Queue queue{Device::open("cpu")};
    std::vector<std::vector<std::byte>> expected;
    for (const std::string_view kernel : sample_kernels())
      expected.push_back(sample_result(queue, kernel, 400));
    if (fork() == 0) {
      alarm(60);
      for (std::size_t k = 0; k < expected.size(); ++k) {
        if (sample_result(queue, sample_kernels()[k], 400) != expected[k]) _exit(1);
      }
      _exit(0);
    }
    int status = -1;
    wait(&status);
    return status == 0;
  });
}

class Faults : public OnDevice {};
ON_EVERY_DEVICE(Faults);

TEST_P(Faults, SixteenThreadsMakeTheirFirstCallsTogether) {
  constexpr std::array<std::string_view, 4> kernels{"mirrored-product", "map", "reduce",
                                                    "computed-fill"};
  const Device device = queue().device();
  std::latch start{16};
  std::vector<std::future<bool>> threads(16);
  for (std::size_t thread = 0; thread < threads.size(); ++thread) {
    threads[thread] = std::async(std::launch::async, [&, thread] {
      start.arrive_and_wait();
      Queue own{device};
      Queue host{Device::open("cpu")};
      bool is_right = true;
      for (std::size_t turn = thread; turn < thread + kernels.size(); ++turn) {
        const std::string_view kernel = kernels[turn % kernels.size()];
        is_right = is_right && sample_result(own, kernel, 256) == sample_result(host, kernel, 256);
      }
      return is_right;
    });
  }
  for (std::future<bool>& thread : threads) EXPECT_TRUE(thread.get());
}

TEST_P(Faults, ArraysMayBeDroppedWhileTheirWorkIsQueued) {
  constexpr Index n = 1 << 20;
  const Array<float> total{zeros(queue(), Type::f32, {n})};
  Queue other{queue().device()};
  for (int turn = 1; turn <= 20; ++turn) {
    axpy(queue(), 1, full(queue(), Type::f32, {n}, turn), total);
    full(other, Type::f32, {n}, -1000);  // may get the same memory
  }
  EXPECT_EQ(std::ranges::count(total.download(queue()), 210), n);
}

TEST_P(Faults, ProcessMayExitWithWorkInFlight) {
  expect_clean_exit([&] {
    static Queue& left_alive = *new Queue{queue().device()};
    static const View& x = *new View{left_alive.allocate(Type::f32, {1 << 22})};
    // A new text, so that a driver that compiles in the background still is at the end.
    const Map work{"x = sin(x) + " + std::to_string(getpid())};
    for (int turn = 0; turn < 5; ++turn) work(left_alive, {{"x", x}});
    return true;
  });
}

TEST_P(Faults, QueueWorksAfterTheDeviceHasBeenFull) {
  if (info().backend != Backend::cuda && info().backend != Backend::hip)
    LEAVE_WITHOUT("gpu", "its driver takes memory only when it is first used");
  const auto expected = sample_result(queue(), "mirrored-product", 300);
  const SampleCall large = sample_call(queue(), "mirrored-product", Type::f32, 30000);
  std::vector<View> all;
  for (Index bytes = Index{1} << 32; bytes >= 1 << 20; bytes /= 4) {
    EXPECT_REFUSED(
        [&] {
          while (true) all.push_back(queue().allocate(Type::u8, {bytes}));
        },
        "out of memory", Error::Kind::out_of_memory);
  }
  EXPECT_REFUSED(large.run, "out of memory", Error::Kind::out_of_memory);
  all.clear();
  large.run();
  EXPECT_EQ(sample_result(queue(), "mirrored-product", 300), expected);
}

TEST_P(Faults, EveryOperationRefusesEachOperandOfAnotherDevice) {
  if (info().backend == Backend::cpu) LEAVE_WITHOUT("gpu", "the CPU is the other device");
  using Arrays = const std::vector<View>&;
  Queue& q = queue();
  const std::vector<std::pair<std::vector<Extents>, std::function<void(Arrays)>>> calls{
      {{{2, 2}, {2}, {2}, {}}, [&](Arrays v) { matvec(q, v[3], full(v[0]), v[1], 0, v[2]); }},
      {{{3}, {2}, {2}},
       [&](Arrays v) {
         matvec(q, 1, symmetric(packed_shard(v[0], 2, lower, {0, 1})), v[1], 0, v[2]);
       }},
      {{{3}, {2}}, [&](Arrays v) { solve(q, triangular(packed(v[0], 2, lower)), v[1]); }},
      {{{2}, {2}, {2, 2}}, [&](Arrays v) { rank_update(q, 1, v[0], v[1], full(v[2])); }},
      {{{2, 2}, {3}}, [&](Arrays v) { convert(q, full(v[0]), packed(v[1], 2, lower)); }},
      {{{2}, {2}}, [&](Arrays v) { convert(q, v[0], v[1]); }},
      {{{}, {2}, {2}}, [&](Arrays v) { axpy(q, v[0], v[1], v[2]); }},
      {{{2}, {2}, {}}, [&](Arrays v) { dot(q, v[0], v[1], v[2]); }},
      {{{2}, {2}}, [&](Arrays v) { Scan{"y = sum(x)"}(q, {{"x", v[0]}, {"y", v[1]}}, 0); }},
      {{{2, 2}, {2, 2}}, [&](Arrays v) { tril(q, v[0], v[1]); }},
      {{{2}, {2, 2}}, [&](Arrays v) { diag(q, v[0], v[1]); }},
      {{{2}}, [&](Arrays v) { Generator{0}.normal(q, v[0]); }},
      {{{2, 2}}, [&](Arrays v) { Generator{0}.uniform(q, full(v[0])); }},
      {{{1, 1, 2, 2}, {1, 1, 1, 1}}, [&](Arrays v) { max_pool(q, v[0], v[1], {}); }},
      {{{1, 1, 2, 2}, {1, 1, 2, 2}, {1, 1, 1, 1}, {1}},
       [&](Arrays v) { convolve(q, v[0], v[1], v[2], {.bias = v[3]}); }}};
  Queue host{Device::open("cpu")};
  for (const auto& [shapes, call] : calls) {
    for (std::size_t stray = 0; stray < shapes.size(); ++stray) {
      std::vector<View> arrays;
      for (const Extents& shape : shapes)
        arrays.push_back((arrays.size() == stray ? host : q).allocate(Type::f32, shape));
      EXPECT_REFUSED(std::bind_front(call, arrays), "is on cpu, but the queue is on");
    }
  }
  EXPECT_EQ(sample_result(q, "map", 16), sample_result(host, "map", 16));
}

}  // namespace
}  // namespace headrace::testing
