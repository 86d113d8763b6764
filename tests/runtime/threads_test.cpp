// The CPU's threads: who takes a share, who is waited for, and how many there are.

#include <omp.h>
#include <sched.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <csignal>
#include <fstream>
#include <functional>
#include <latch>
#include <map>
#include <numeric>
#include <thread>

#include "cpu/host_limits.hpp"
#include "cpu/parallel.hpp"
#include "support/clean_exit.hpp"
#include "support/temporary_folder.hpp"

namespace headrace::testing {
namespace {

/// Calls work(share) with every share on a thread of its own.
void on_distinct_threads(int shares, const std::function<void(int)>& work) {
  std::latch all_have_started{shares};
  cpu::on_threads(shares, [&](int share) {
    all_have_started.arrive_and_wait();
    work(share);
  });
}

TEST(CpuThreads, RunEachTaskOnceForSeveralCallers) {
  const auto call = [] {
    for (int turn = 0; turn < 300; ++turn) {
      const int threads = turn % 50 == 49 ? 70 : 2 + turn % 5;
      std::vector<int> runs(turn);
      std::vector<int> runs_of_thread(threads);
      cpu::parallel_for(threads, turn, 1 + turn % 3, [&](Index k, int thread) {
        ++runs[k];
        ++runs_of_thread[thread];
        if (k % 64 == 1) std::this_thread::sleep_for(std::chrono::microseconds{200});
      });
      EXPECT_EQ(runs, std::vector<int>(turn, 1));
      EXPECT_EQ(std::reduce(runs_of_thread.begin(), runs_of_thread.end()), turn);
    }
  };
  const std::jthread first{call};
  const std::jthread second{call};
}

TEST(CpuThreads, AllWakeAndAreKeptThroughASmallerCall) {
  const auto ids_of_team = [] {
    std::vector<pid_t> ids(70);
    on_distinct_threads(70, [&](int share) { ids[share] = gettid(); });
    return ids;
  };
  const std::jthread caller{[&] {
    const std::vector<pid_t> before = ids_of_team();
    on_distinct_threads(2, [](int) {});
    std::this_thread::sleep_for(std::chrono::milliseconds{20});
    EXPECT_EQ(ids_of_team(), before);
  }};
}

TEST(CpuHelpers, ThatCannotRunAreNotWaitedFor) {
  expect_clean_exit([] {
    alarm(60);
    static std::atomic<bool> is_held = false;
    std::signal(SIGUSR1, [](int) {
      is_held = true;
      for (;;) pause();
    });
    std::array<pthread_t, 3> threads{};
    on_distinct_threads(3, [&](int share) { threads[share] = pthread_self(); });
    pthread_kill(threads[1], SIGUSR1);
    while (!is_held) std::this_thread::yield();
    std::array<int, 3> runs{};
    for (int turn = 0; turn < 100; ++turn) cpu::on_threads(3, [&](int share) { ++runs[share]; });
    return runs == std::array{100, 100, 100};
  });
}

TEST(CpuThreads, MakeANestedCallAlone) {
  on_distinct_threads(3, [](int) {
    EXPECT_EQ(cpu::available_threads(), 1);
    std::vector<pid_t> ids(4);
    cpu::on_threads(4, [&](int share) { ids[share] = gettid(); });
    EXPECT_EQ(ids, std::vector<pid_t>(4, gettid()));
  });
}

TEST(CpuThreads, RoundAsTheCallerDoes) {
  for (const int mode : {FE_TONEAREST, FE_UPWARD, FE_TONEAREST}) {
    std::fesetround(mode);
    on_distinct_threads(3, [&](int) { EXPECT_EQ(std::fegetround(), mode); });
  }
}

TEST(CpuHelpers, KeepToTheAffinityMaskUnlessTheCountIsSet) {
  const int cores = omp_get_num_procs();
  const int usual = std::getenv("OMP_NUM_THREADS") ? omp_get_max_threads() : 1;
  const std::jthread pinned{[&] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(cpu::available_threads(), usual);
    omp_set_num_threads(cores + 1);
    EXPECT_EQ(cpu::available_threads(), cores + 1);
  }};
}

cpu::HostLimits limits_with(const std::string& groups,
                            const std::map<std::string, std::string>& files) {
  const TemporaryFolder root;
  const auto write = [&](const std::string& name, const std::string& text) {
    std::filesystem::create_directories((root.path / name).parent_path());
    std::ofstream{root.path / name} << text << '\n';
  };
  write("proc/self/cgroup", groups);
  for (const auto& [name, text] : files) write("sys/fs/cgroup/" + name, text);
  return cpu::host_limits(root.path);
}

TEST(CpuLimits, OfVersion2AreTheLeastOfAllAncestors) {
  const auto limits = limits_with("0::/a/b/c", {{"a/b/c/cpu.max", "max 100000"},
                                                {"a/b/cpu.max", "250000 100000"},
                                                {"a/cpu.max", "800000 100000"},
                                                {"a/b/c/memory.max", "max"},
                                                {"memory.max", "4096"}});
  EXPECT_EQ(limits.cores, 3);
  EXPECT_EQ(limits.memory_bytes, 4096);
}

TEST(CpuLimits, OfVersion1AreFoundAtTheTopOfAContainer) {
  const auto limits = limits_with("5:cpuset:/x\n4:memory:/docker/1\n2:cpu,cpuacct:/docker/1\n0::/",
                                  {{"cpu/cpu.cfs_quota_us", "50000"},
                                   {"cpu/cpu.cfs_period_us", "100000"},
                                   {"memory/memory.limit_in_bytes", "8192"}});
  EXPECT_EQ(limits.cores, 1);
  EXPECT_EQ(limits.memory_bytes, 8192);
}

TEST(CpuLimits, AreAbsentWhereNoFileGivesOne) {
  const auto limits = limits_with(
      "1:cpu:/\n0::/\nnonsense",
      {{"cpu/cpu.cfs_quota_us", "-1"}, {"cpu/cpu.cfs_period_us", "100000"}, {"cpu.max", "5 0"}});
  EXPECT_EQ(limits.cores, cpu::HostLimits{}.cores);
  EXPECT_EQ(limits.memory_bytes, cpu::HostLimits{}.memory_bytes);
}

}  // namespace
}  // namespace headrace::testing
