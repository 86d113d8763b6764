#include "random/bench.hpp"

#include <algorithm>

#include "common/device_flag.hpp"
#include "failure.hpp"
#include "random/peer_curand.hpp"
#include "random/report.hpp"
#include "suites/memory.hpp"
#include "suites/rows.hpp"

namespace headrace::cli {
namespace {

constexpr Index default_samples = 4096;

/// Blocks that hold any row's output, and then any row's input if one has an input.
std::vector<Memory> allocate_blocks(Queue& queue, const std::vector<Fill>& rows) {
  Allocation output{"the output", 0};
  Allocation input{"the input", 0};
  for (const Fill& row : rows) {
    output.bytes = std::max(output.bytes, row.block_bytes());
    if (row.has_input()) input.bytes = std::max(input.bytes, row.block_bytes());
  }
  check_that_they_fit({output, input}, queue.device().info());
  std::vector<Memory> blocks{queue.allocate(Type::u8, {output.bytes}).memory()};
  if (input.bytes > 0) blocks.push_back(queue.allocate(Type::u8, {input.bytes}).memory());
  return blocks;
}

/// Checks and times rows on one device, all in the same memory.
class FillRunner {
 public:
  FillRunner(const BenchOptions& options, Device device, const std::vector<Fill>& rows)
      : options_{options},
        queue_{device},
        timer_{queue_, options.timer},
        roofs_{timer_, device.info()},
        blocks_{allocate_blocks(queue_, rows)} {
    if (options.peer) curand_.emplace(queue_);
  }

  Device device() const { return queue_.device(); }

  FillResult measure(const Fill& fill, CachePolicy policy) {
    queue_.set_cache_policy(policy);
    const Roof roof =
        roofs_.provide(fill.has_input() ? Traffic::copy : Traffic::fill, fill.bytes_moved());
    const Memory& block = blocks_.front();
    const View out = fill.view_in(block);
    const View input = fill.has_input() ? fill.view_in(blocks_.back()) : out;
    if (fill.has_input()) fill.draw(queue_, input);
    // What the last row left may be just what this one should write.
    full(queue_, View{block, Type::u8, 0, {block.bytes}, {1}}, 0xA5);

    const Timer::Work work = [&] { fill.run(queue_, input, out); };
    work();
    FillResult result{.checksum = checksum_of(queue_, fill, block)};
    if (options_.verify != 0) {
      const Index samples = options_.verify_sample > 0 ? options_.verify_sample : default_samples;
      result.comparison = compare_samples(queue_, fill, block, samples);
    }

    std::vector<Timer::Work> works{work, roof.work};
    if (curand_) {
      for (const Timer::Work& call : curand_->bind(fill, out)) {
        call();  // the first one sets up states and loads kernels
        works.push_back(call);
      }
    }
    const std::vector<double> seconds = timer_.compare(works);
    result.seconds = seconds[0];
    result.roof_seconds = roof.seconds_for(fill.bytes_moved(), seconds[1]);
    result.curand_seconds.assign(seconds.begin() + 2, seconds.end());
    result.cache = judge_policy(options_, queue_, timer_, work);
    return result;
  }

 private:
  const BenchOptions& options_;
  Queue queue_;
  Timer timer_;
  RoofStore roofs_;
  std::vector<Memory> blocks_;
  std::optional<CurandPeer> curand_;
};

}  // namespace

void run_random_bench(const BenchOptions& options) {
  if (options.format == "hipblas") stop("--format hipblas is for BLAS routines");
  if (!options.functions.empty() || !options.precisions.empty() || !options.n.empty()) {
    stop("-f, -r and -n are not for the random suite; use --lines, --match and --array_mib");
  }
  const Device device = choose_device(options.device);
  if (options.peer && device.info().backend != Backend::cuda) {
    stop(
        "--peer: the random suite's peer is cuRAND, which needs a cuda device and not {}; "
        "bench/random_targets.py times NumPy",
        device.info().id);
  }
  const std::vector<Fill> rows = random_suite(options, device);
  FillRunner runner{options, device, rows};
  run_rows(options, rows, runner, print_fill_result);
}

}  // namespace headrace::cli
