#include "bench/bench.hpp"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <numeric>

#include "bench/gpus.hpp"
#include "bench/report.hpp"
#include "bench/runner.hpp"
#include "failure.hpp"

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

/// A suite goes on without the rows that the device cannot run.
std::vector<Problem> choose_rows(const BenchOptions& options, Device device) {
  const bool is_suite = !options.suite.empty();
  std::vector<Problem> rows;
  std::vector<std::string> obstacles;
  for (const Problem& problem :
       is_suite ? level2_suite(options, device.info()) : expand_problems(options)) {
    if (static_cast<double>(true_bytes(problem)) < options.min_mb * 1e6) continue;
    std::string reason = obstacle(problem, device);
    if (reason.empty()) {
      rows.push_back(problem);
    } else {
      obstacles.push_back(std::move(reason));
    }
  }
  if (!obstacles.empty()) {
    if (!is_suite || rows.empty()) stop("{}", obstacles[0]);
    fmt::print(stderr, "headrace: warning: {} row(s) are left out, the first because {}\n",
               obstacles.size(), obstacles[0]);
  }
  if (rows.empty()) stop("the flags leave no row to run");
  return rows;
}

/// One line on the terminal, for as long as this lives.
class Progress {
 public:
  Progress(bool wanted, const std::string& text) : shown_{wanted && isatty(STDERR_FILENO) != 0} {
    if (shown_) std::fputs(text.c_str(), stderr);
  }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (shown_) std::fputs("\r\033[K", stderr);
  }

 private:
  bool shown_;
};

}  // namespace

Device choose_device(std::string_view text) {
  if (text.empty()) return Device::preferred();
  std::size_t number = 0;
  if (const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
      error != std::errc{} || end != text.end()) {
    return Device::open(text);
  }
  const std::vector<Device> gpus = numbered_gpus();
  if (number >= gpus.size()) {
    stop("--device: there is no GPU {}; this machine has {}. See `headrace devices`", number,
         gpus.size());
  }
  return gpus[number];
}

void run_bench(const BenchOptions& options) {
  const Device device = choose_device(options.device);
  const std::vector<Problem> problems = choose_rows(options, device);
  Runner runner{options, device};
  std::vector<std::string> wrong;
  std::size_t failed = 0;
  for (std::size_t row = 0; row < problems.size(); ++row) {
    const std::string name = describe(problems[row]);
    Result result;
    try {
      const Progress progress{options.format == "table",
                              fmt::format("[{}/{}] {}", row + 1, problems.size(), name)};
      result = runner.measure(problems[row]);
    } catch (const std::runtime_error& error) {
      // One row's failure need not waste the rest of a suite.
      if (options.suite.empty()) throw;
      if (failed++ < 10) fmt::print(stderr, "headrace: {}: {}\n", name, error.what());
      continue;
    }
    print_result(options, device, result, row == failed);
    if (!result.errors) continue;
    if (result.errors->largest() > result.errors->tolerance) wrong.push_back(name);
    // A peer may add in a less accurate order, so it gets more room.
    if (result.peer && result.peer->error > 100 * result.errors->tolerance) {
      fmt::print(stderr, "headrace: warning: {} is wrong for {}\n", result.peer->name, name);
    }
  }
  if (!wrong.empty()) stop("wrong result in {} row(s), first in {}", wrong.size(), wrong[0]);
  if (failed > 0) stop("{} of {} rows failed", failed, problems.size());
}

}  // namespace headrace::cli
