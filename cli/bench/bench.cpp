#include "bench/bench.hpp"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <numeric>

#include "bench/gpus.hpp"
#include "bench/peer.hpp"
#include "bench/reference.hpp"
#include "bench/report.hpp"
#include "failure.hpp"

namespace headrace::cli {
namespace {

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

std::string describe(const Problem& problem) {
  return fmt::format("{} {} n={}", problem.routine->name, precision_name(problem.type), problem.n);
}

void check_runnable(const Problem& problem, Device device) {
  const DeviceInfo& info = device.info();
  if (!device.supports(problem.type)) {
    stop("{} ({}) does not support {}", info.id, info.name, precision_name(problem.type));
  }
  const auto gb = [](Index bytes) { return static_cast<double>(bytes) / 1e9; };
  const std::vector<Index> sizes = Workload::allocation_bytes(problem);
  const Index total = std::reduce(sizes.begin(), sizes.end());
  // The rest is for scratch, the roof and the eviction buffer.
  const Index usable = info.memory_bytes / 8 * 7;
  if (total > usable) {
    stop("{} does not fit in memory: it needs {:.1f} GB, and {} has {:.1f} GB to spare",
         describe(problem), gb(total), info.id, gb(usable));
  }
  if (std::ranges::max(sizes) > info.max_allocation_bytes) {
    stop("{} does not fit in memory: it needs {:.1f} GB in one piece, and {} allows {:.1f} GB",
         describe(problem), gb(std::ranges::max(sizes)), info.id, gb(info.max_allocation_bytes));
  }
}

std::unique_ptr<Peer> open_peer(const Queue& queue) {
  const Backend backend = queue.device().info().backend;
  if (backend == Backend::cpu) return open_cblas_peer();
  return backend == Backend::opencl ? open_clblast_peer(queue) : open_vendor_peer(queue);
}

/// Needs an unused queue, so that the scratch is this problem's alone.
void measure_first_call(Queue& queue, const Workload& workload, Result& result) {
  const auto start = std::chrono::steady_clock::now();
  workload.run(queue);
  queue.wait();
  result.first_call_seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  result.scratch_bytes = queue.scratch_bytes();
}

void time_beside_roof(const Timer::Work& run, Device device, Timer& timer, Result& result) {
  // The roof's buffer must fit beside the operands. Past that size, its time is linear in bytes.
  const Index bytes = std::max<Index>(true_bytes(result.problem), 1);
  const Index timed = std::min(bytes, device.info().memory_bytes / 16);
  const std::vector<double> seconds = timer.compare({run, timer.roof(Traffic::read, timed)});
  result.seconds = seconds[0];
  result.roof_seconds = seconds[1] * static_cast<double>(bytes) / static_cast<double>(timed);
}

Result measure(const Problem& problem, Queue& queue, Timer& timer, Peer* peer, bool verify) {
  Result result{.problem = problem};
  const Workload workload{queue, problem};
  const std::function<void()> run = [&] { workload.run(queue); };
  const std::function<void()> run_peer = peer ? peer->bind(workload) : nullptr;
  Queue unused{queue.device()};
  measure_first_call(unused, workload, result);
  if (peer) result.peer = {peer->name(), timer.seconds(run_peer)};
  // Last, because a driver wipes the roof's freed memory, which slows whatever is next.
  time_beside_roof(run, queue.device(), timer, result);
  if (!verify) return result;

  const Reference reference{problem};
  const auto error_of = [&](const std::function<void()>& call) {
    workload.reset_output(queue);
    call();
    return reference.error(workload.output(queue));
  };
  result.errors = {error_of(run), error_of([&] { workload.run_with_device_scalars(queue); }),
                   reference.tolerance()};
  if (result.peer) result.peer->error = error_of(run_peer);
  return result;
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

void run_bench(const BenchOptions& options) {
  const std::vector<Problem> problems = expand_problems(options);
  const Device device = choose_device(options.device);
  for (const Problem& problem : problems) check_runnable(problem, device);

  Queue queue{device};
  Timer timer{queue, options.timer};
  const std::unique_ptr<Peer> peer = options.peer ? open_peer(queue) : nullptr;
  std::vector<std::string> wrong;
  for (std::size_t row = 0; row < problems.size(); ++row) {
    const Result result = [&] {
      const Progress progress{
          options.format == "table",
          fmt::format("[{}/{}] {}", row + 1, problems.size(), describe(problems[row]))};
      return measure(problems[row], queue, timer, peer.get(), options.verify != 0);
    }();
    print_result(options, device, result, row == 0);
    if (!result.errors) continue;
    if (result.errors->largest() > result.errors->tolerance)
      wrong.push_back(describe(problems[row]));
    // A peer may add in a less accurate order, so it gets more room.
    if (result.peer && result.peer->error > 100 * result.errors->tolerance) {
      fmt::print(stderr, "headrace: warning: {} is wrong for {}\n", result.peer->name,
                 describe(problems[row]));
    }
  }
  if (!wrong.empty()) stop("wrong result in {} row(s), first in {}", wrong.size(), wrong[0]);
}

}  // namespace headrace::cli
