#include "tensor/tensor.hpp"

#include <algorithm>

#include "bench/flags.hpp"
#include "common/device_flag.hpp"
#include "common/stopwatch.hpp"
#include "failure.hpp"
#include "suites/memory.hpp"
#include "suites/rows.hpp"
#include "tensor/report.hpp"

namespace headrace::cli {
namespace {

constexpr Index default_samples = 1024;

double host_seconds(const Timer::Work& work) {
  const Stopwatch stopwatch;
  work();
  return stopwatch.seconds();
}

Traffic traffic_of(const Task& task) {
  constexpr Index negligible = 64;
  if (task.bytes_written() <= task.bytes_read() / negligible) return Traffic::read;
  return task.bytes_read() <= task.bytes_written() / negligible ? Traffic::fill : Traffic::copy;
}

void check_that_it_fits(const Task& task, const DeviceInfo& info) {
  std::vector<Allocation> arrays;
  arrays.reserve(task.tensors.size());
  for (const Tensor& tensor : task.tensors) {
    arrays.push_back({tensor.text(), tensor.bytes() + task.offset * size_of(tensor.type)});
  }
  check_that_they_fit(arrays, info);
}

/// Checks and times rows on one device, and keeps what the next row can use again.
class TensorRunner {
 public:
  TensorRunner(const BenchOptions& options, Device device)
      : options_{options},
        queue_{device},
        timer_{queue_, options.timer},
        roofs_{timer_, device.info()},
        store_{queue_} {}

  Device device() const { return queue_.device(); }

  TensorResult measure(const Task& task, CachePolicy policy) {
    queue_.set_cache_policy(policy);
    check_that_it_fits(task, queue_.device().info());
    const Index bytes = std::max<Index>(task.bytes_read() + task.bytes_written(), 1);
    // Early, because a driver wipes freed memory, which slows whatever is next.
    const Roof roof = roofs_.provide(traffic_of(task), bytes);
    const std::vector<View> views = store_.provide_filled(task);

    TensorResult result;
    std::function<void(Queue&)> call;
    Queue unused = new_queue_like(queue_);
    result.first_call_seconds = host_seconds([&] {
      call = task.bind(views);
      call(unused);
      unused.wait();
    });
    result.scratch_bytes = unused.scratch_bytes();
    const Index samples = options_.verify_sample > 0 ? options_.verify_sample : default_samples;
    if (options_.verify != 0) result.deviation = check_outputs(queue_, task, views, samples);

    const Timer::Work work = [&] { call(queue_); };
    const std::vector<double> seconds = timer_.compare({work, roof.work});
    result.seconds = seconds[0];
    result.roof_seconds = roof.seconds_for(bytes, seconds[1]);
    result.cache = judge_policy(options_, queue_, timer_, work);
    if (options_.timer.warm) {
      result.host_seconds = time_to_hand_over(work);
      result.roof_host_seconds = time_to_hand_over(roof.work);
    }
    return result;
  }

 private:
  /// The median of short bursts. In a long one the host would wait for room in the queue.
  double time_to_hand_over(const Timer::Work& work) {
    const int burst = std::min(options_.timer.samples, 100);
    std::vector<double> times(options_.timer.samples / burst);
    for (double& time : times) {
      queue_.wait();
      time = host_seconds([&] {
        for (int k = 0; k < burst; ++k) work();
      });
    }
    queue_.wait();
    std::ranges::sort(times);
    return times[times.size() / 2] / burst;
  }

  const BenchOptions& options_;
  Queue queue_;
  Timer timer_;
  RoofStore roofs_;
  ArrayStore store_;
};

std::vector<Task> choose_rows(const BenchOptions& options, const TensorOptions& tensor,
                              const DeviceInfo& device) {
  if (options.peer) stop("--peer is for BLAS routines; bench/tensor_targets.py times other peers");
  if (options.format == "hipblas") stop("--format hipblas is for BLAS routines");
  if (!options.precisions.empty() || !options.m.empty() || !options.n.empty()) {
    stop("-r, -m and -n are for BLAS routines; give types and shapes with --in and --out");
  }
  std::vector<Task> rows;
  if (const auto function = find_family(options.functions); function && options.suite.empty()) {
    rows.emplace_back(*function, tensor, common_fields(options).offset);
  } else {
    rows = tensor_suite(options, device);
  }
  std::erase_if(rows, [&](const Task& task) {
    return static_cast<double>(task.bytes_read() + task.bytes_written()) < options.min_mb * 1e6;
  });
  if (rows.empty()) stop("the flags leave no row to run");
  return rows;
}

}  // namespace

bool asks_for_tensors(const BenchOptions& options) {
  return options.suite.empty() ? find_family(options.functions).has_value()
                               : options.suite == "tensor";
}

void run_tensor_bench(const BenchOptions& options, const TensorOptions& tensor) {
  const Device device = choose_device(options.device);
  const std::vector<Task> tasks = choose_rows(options, tensor, device.info());
  TensorRunner runner{options, device};
  run_rows(options, tasks, runner, print_tensor_result);
}

}  // namespace headrace::cli
