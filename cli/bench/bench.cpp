#include "bench/bench.hpp"

#include <algorithm>
#include <future>
#include <numeric>

#include "bench/report.hpp"
#include "bench/runner.hpp"
#include "common/device_flag.hpp"
#include "common/progress.hpp"
#include "failure.hpp"
#include "suites/tally.hpp"

namespace headrace::cli {
namespace {

/// Why the device cannot run a problem, or an empty string if it can.
std::string obstacle(const Problem& problem, Device device) {
  const DeviceInfo& info = device.info();
  if (!device.supports(problem.type)) {
    return fmt::format("{} ({}) does not support {}", info.id, info.name,
                       precision_name(problem.type));
  }
  if (problem.routine->widens() && !device.supports(Type::f64)) {
    return fmt::format("{} ({}) does not support f64_r, which {} sums in", info.id, info.name,
                       problem.routine->name);
  }
  if (problem.batching == Batching::pointers && info.backend == Backend::opencl) {
    return fmt::format("{} needs an array of pointers, which OpenCL lacks; use {}_strided_batched",
                       function_name(problem), problem.routine->name);
  }
  const auto gb = [](Index bytes) { return static_cast<double>(bytes) / 1e9; };
  const std::vector<Index> sizes = Workload::allocation_bytes(problem);
  const Index total = std::reduce(sizes.begin(), sizes.end());
  // The rest is for scratch, the roof and the eviction buffer.
  const Index usable = info.memory_bytes / 8 * 7;
  if (total > usable) {
    return fmt::format(
        "{} does not fit in memory: it needs {:.1f} GB, and {} has {:.1f} GB to spare",
        describe(problem), gb(total), info.id, gb(usable));
  }
  if (std::ranges::max(sizes) > info.max_allocation_bytes) {
    return fmt::format(
        "{} does not fit in memory: it needs {:.1f} GB in one piece, and {} allows {:.1f} GB",
        describe(problem), gb(std::ranges::max(sizes)), info.id, gb(info.max_allocation_bytes));
  }
  return "";
}

std::vector<TimedProblem> choose_rows(const BenchOptions& options,
                                      const std::vector<TimedProblem>& wanted, Device device) {
  std::vector<TimedProblem> rows;
  std::vector<std::string> obstacles;
  for (const TimedProblem& row : wanted) {
    if (static_cast<double>(true_bytes(row.problem)) < options.min_mb * 1e6) continue;
    std::string reason = obstacle(row.problem, device);
    if (reason.empty()) {
      rows.push_back(row);
    } else {
      obstacles.push_back(std::move(reason));
    }
  }
  if (!obstacles.empty()) {
    if (!options.keeps_going() || rows.empty()) stop("{}", obstacles[0]);
    fmt::print(stderr, "headrace: warning: {} row(s) are left out, the first because {}\n",
               obstacles.size(), obstacles[0]);
  }
  if (rows.empty()) stop("the flags leave no row to run");
  return rows;
}

std::vector<Device> choose_devices(const BenchOptions& options) {
  const Device chosen = choose_device(options.device);
  if (options.parallel_devices == 0) return {chosen};
  std::vector<Device> devices;
  for (const Device device : Device::all()) {
    if (device.info().backend == chosen.info().backend) devices.push_back(device);
    if (std::ssize(devices) == options.parallel_devices) return devices;
  }
  stop("--parallel_devices: {} are wanted, and the back end of {} has {}. See `headrace devices`",
       options.parallel_devices, chosen.info().id, devices.size());
}

void run_on(Device device, BenchOptions options, const std::vector<TimedProblem>& rows,
            ResultPrinter& printer) {
  const bool is_parallel = options.parallel_devices > 1;
  const std::string where = is_parallel ? " on " + device.info().id : "";
  std::optional<Runner> runner;
  Tally tally;
  const std::vector<CachePolicy> policies = policies_to_run(options, device);
  const std::size_t count = rows.size() * policies.size();
  for (std::size_t row = 0; row < count; ++row) {
    const auto& [problem, timer] = rows[row / policies.size()];
    if (!runner || timer.samples != options.timer.samples ||
        timer.warmups != options.timer.warmups) {
      options.timer = timer;
      runner.emplace(options, device);
    }
    const std::string name = describe(problem) + where;
    Result result;
    try {
      const Progress progress{options.format == "table" && !is_parallel,
                              fmt::format("[{}/{}] {}", row + 1, count, name)};
      result = runner->measure(problem, policies[row % policies.size()]);
    } catch (const std::runtime_error& error) {
      if (!options.keeps_going()) throw;
      tally.add_failure(name, error);
      continue;
    }
    printer.print(options, device, result);
    if (!result.errors) continue;
    if (result.errors->largest() > result.errors->tolerance) tally.add_wrong(name);
    // A peer may add in a less accurate order, so it gets more room.
    if (result.peer && result.peer->error > 100 * result.errors->tolerance) {
      fmt::print(stderr, "headrace: warning: {} is wrong for {}\n", result.peer->name, name);
    }
  }
  tally.finish(device, count, where);
}

}  // namespace

void run_problems(const BenchOptions& options, const std::vector<TimedProblem>& rows) {
  const std::vector<Device> devices = choose_devices(options);
  std::vector<std::vector<TimedProblem>> chosen;
  chosen.reserve(devices.size());
  for (const Device device : devices) chosen.push_back(choose_rows(options, rows, device));
  ResultPrinter printer{devices};
  std::vector<std::future<void>> others;
  for (std::size_t k = 1; k < devices.size(); ++k) {
    others.push_back(std::async(std::launch::async,
                                [&, k] { run_on(devices[k], options, chosen[k], printer); }));
  }
  run_on(devices[0], options, chosen[0], printer);
  for (std::future<void>& other : others) other.get();
}

void run_bench(const BenchOptions& options) {
  const Device device = choose_device(options.device);
  std::vector<TimedProblem> rows;
  for (const Problem& problem :
       options.suite.empty() ? expand_problems(options) : level2_suite(options, device.info())) {
    rows.push_back({problem, options.timer});
  }
  run_problems(options, rows);
}

}  // namespace headrace::cli
