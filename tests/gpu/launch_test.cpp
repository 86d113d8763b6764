// What a call costs besides its kernels: compiles, allocations, waits and scratch.

#include <filesystem>
#include <fstream>
#include <latch>
#include <thread>

#include "gpu/driver/dialects.hpp"
#include "support/compile_only_device.hpp"
#include "support/devices.hpp"
#include "support/temporary_folder.hpp"

namespace headrace::testing {
namespace {

namespace fs = std::filesystem;

class Launches : public ::testing::Test {
 protected:
  /// As a new process would: nothing is in memory.
  Queue fresh_queue(const driver::Dialect& dialect = driver::cuda_dialect) {
    log = {};
    const auto compile = [](const std::string& source) { return source; };
    devices.push_back(compile_only_device(dialect, compile, gpu::DiskCache{folder}, log));
    return Queue{Device{*devices.back()}};
  }

  static std::function<void()> product(Queue queue, Type type, Index n, Triangle triangle = lower) {
    const Matrix a = hermitian(packed(queue.allocate(type, {n * (n + 1) / 2}), n, triangle));
    return [=, x = queue.allocate(type, {n}), y = queue.allocate(type, {n})]() mutable {
      matvec(queue, n, a, x, 0, y);
    };
  }

  int compiles_in_new_process() {
    product(fresh_queue(), Type::c32, 100)();
    return log.compiles;
  }

  TemporaryFolder root;
  fs::path folder = root.path / "cache";
  DriverLog log;
  std::vector<std::unique_ptr<gpu::GpuDevice>> devices;
};

TEST_F(Launches, WarmCallOnlyLaunches) {
  const Queue queue = fresh_queue();
  product(queue, Type::c32, 21000)();
  for (const Index n : {20000, 19999, 9000, 777, 100}) {
    const auto call = product(queue, Type::c32, n, upper);
    log = {};
    call();
    EXPECT_GT(log.launches, 0);
    EXPECT_EQ(log.compiles + log.loads + log.allocations + log.waits, 0) << "n = " << n;
  }
}

TEST_F(Launches, StayUnderHipsLimitOfThreads) {
  for (const bool is_hip : {false, true}) {
    Queue queue = fresh_queue(is_hip ? driver::hip_dialect(64) : driver::cuda_dialect);
    Map{"y = -y"}(queue, {{"y", queue.allocate(Type::f32, {Index{1} << 34})}});
    EXPECT_EQ(log.groups * 256, Index{1} << 32);
    EXPECT_EQ(log.launches, is_hip ? 2 : 1);
  }
}

TEST_F(Launches, OfACallInSeveralStepsBeginOnlyWhenNoStepCanFail) {
  for (const bool is_solve : {false, true}) {
    int programs = 0;
    const auto only_one = [&](const std::string& source) {
      if (++programs > 1) throw Error{Error::Kind::driver, "the compiler failed"};
      return source;
    };
    const auto gpu =
        compile_only_device(driver::plain_opencl_dialect(32), only_one, gpu::DiskCache{""}, log);
    Queue queue{Device{*gpu}};
    const Array<float> a{queue, {1000, 1000}}, x{queue, {1000}}, y{queue, {1000}};
    const auto call = [&] {
      is_solve ? solve(queue, triangular(full(a, lower)), x)
               : matvec(queue, 1, columns_of(full(a.transposed()), {0, 500}), x, 2, y);
    };
    EXPECT_REFUSED(call, "the compiler failed", Error::Kind::driver);
    EXPECT_EQ(log.launches, 0);
  }
}

TEST_F(Launches, OfLongMapsTakeShortChunksOnlyWhereTheyKeepTheMemoryBusy) {
  const auto bytes_per_thread = [&](const std::string& text, double unit_gb_per_s) {
    driver::Dialect dialect = driver::cuda_dialect;
    dialect.memory_gb_per_s = 132 * unit_gb_per_s;
    Queue queue = fresh_queue(dialect);
    const Index n = Index{1} << 26;
    const auto array = [&] { return queue.allocate(Type::f32, {n}); };
    Map{text}(queue, {{"a", array()}, {"b", array()}, {"y", array()}});
    return 4 * n / (256 * log.groups);
  };
  EXPECT_EQ(bytes_per_thread("y = a + b", 25), 8);
  EXPECT_EQ(bytes_per_thread("y = a + b", 36), 16);
  EXPECT_EQ(bytes_per_thread("y = a + b", 0), 16);
  EXPECT_EQ(bytes_per_thread("y = a; a = b", 25), 32);
}

TEST_F(Launches, ThreadsThatStartTogetherCompileEachKernelOnce) {
  const auto slowly = [](const std::string& source) {
    std::this_thread::sleep_for(std::chrono::milliseconds{20});
    return source;
  };
  const auto gpu = compile_only_device(driver::cuda_dialect, slowly, gpu::DiskCache{""}, log);
  constexpr std::array types{Type::f32, Type::f64, Type::c32, Type::c64};
  std::latch start{16};
  std::vector<std::jthread> threads(16);
  for (std::size_t k = 0; k < threads.size(); ++k) {
    threads[k] = std::jthread{[&start, call = product(Queue{Device{*gpu}}, types[k % 4], 1000)] {
      start.arrive_and_wait();
      call();
    }};
  }
  threads.clear();
  EXPECT_EQ(log.compiles, types.size());
}

TEST_F(Launches, ScratchIsAtMostThreePercentOfALargeMatrix) {
  for (const Type type : {Type::f32, Type::f64, Type::c32, Type::c64}) {
    for (Index n = 8192; n < 50000; n += 1021) {
      const Queue queue = fresh_queue();
      product(queue, type, n)();
      EXPECT_LE(queue.scratch_bytes() * 100, 3 * size_of(type) * n * (n + 1) / 2) << "n = " << n;
    }
  }
}

TEST_F(Launches, SecondProcessLoadsFromAPrivateFolder) {
  EXPECT_EQ(compiles_in_new_process(), 1);
  EXPECT_EQ(compiles_in_new_process(), 0);
  EXPECT_EQ(log.loads, 1);
  EXPECT_EQ(fs::status(folder).permissions(), fs::perms::owner_all);
}

TEST_F(Launches, DamagedEntryIsCompiledAgainAndReplaced) {
  compiles_in_new_process();
  const fs::path entry = fs::directory_iterator { folder } -> path();
  const std::vector<std::function<void()>> damages{
      [&] { fs::resize_file(entry, fs::file_size(entry) - 1); }, [&] { fs::resize_file(entry, 0); },
      [&] { std::fstream{entry}.seekp(500).put('\1'); }};
  for (const auto& damage : damages) {
    damage();
    EXPECT_EQ(compiles_in_new_process(), 1);
    EXPECT_EQ(log.loads, 0);
    EXPECT_EQ(compiles_in_new_process(), 0);
  }
}

TEST_F(Launches, FolderThatCannotBeMadeOnlyCostsTime) {
  std::ofstream{folder} << "a file is in the way";
  EXPECT_EQ(compiles_in_new_process(), 1);
  EXPECT_EQ(compiles_in_new_process(), 1);
}

TEST_F(Launches, QueueWorksAgainAfterItsScratchWasRefused) {
  const Queue queue = fresh_queue();
  product(queue, Type::c32, 1000)();
  const auto call = product(queue, Type::c32, 20000);
  log = {.is_out_of_memory = true};
  EXPECT_REFUSED(call, "full", Error::Kind::out_of_memory);
  EXPECT_EQ(log.launches, 0);
  log = {};
  call();
  EXPECT_EQ(log.allocations, 1);
  EXPECT_EQ(log.launches, 2);
}

}  // namespace
}  // namespace headrace::testing
