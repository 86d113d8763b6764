// The method of timing, which docs/performance.md describes.

#include <algorithm>
#include <thread>

#include "bench/harness.hpp"
#include "common/progress.hpp"

namespace headrace::cli {

Memory Context::buffer(std::size_t place, Index bytes) {
  if (const auto held = buffers_.find(place); held != buffers_.end()) {
    if (held->second.bytes >= bytes) return held->second;
    queue.wait();
    buffers_.erase(held);
  }
  // With room for a later case that starts a few elements further in.
  bytes = std::max(bytes, std::min(bytes + 4096, queue.device().info().max_allocation_bytes));
  return buffers_.emplace(place, queue.allocate(Type::u8, {bytes}).memory()).first->second;
}

Runner::Runner(const BenchOptions& options, const Family& family, Device device)
    : family_{family},
      context_{options, device},
      timer_{context_.queue, options.timer},
      one_call_timer_{context_.queue, {.samples = 1, .warmups = 0, .warm = options.timer.warm}} {}

Row Runner::measure(const Case& chosen, CachePolicy policy) {
  context_.queue.set_cache_policy(policy);
  const Index bytes = std::max<Index>(chosen.bytes(), 1);
  // First, so that any old roof is freed long before the timing.
  const Roof roof = roof_for(chosen.traffic(), bytes);
  const Workload workload = chosen.prepare(context_);

  Row row{.policy = policy};
  make_first_call(workload, row);
  if (options().verify != 0) row.check = workload.check();

  // An H100 is slower just after a large free, probably while its driver clears the memory.
  constexpr double cleared_per_second = 100e9;
  std::this_thread::sleep_for(
      std::chrono::duration<double>{static_cast<double>(freed_bytes_) / cleared_per_second});
  // This case's vectors or results will be freed, and may be as large as all that it moves.
  freed_bytes_ = bytes;

  const Timer::Work work = [&] { workload.call(context_.queue); };
  std::vector<Timer::Work> works{work, roof.work};
  for (const PeerCall& peer : workload.peers) {
    PeerTime& time = row.peers.emplace_back(peer.name);
    workload.restore();
    peer.call();
    if (row.check && peer.error) time.error = peer.error();
    if (family_.is_blas) {
      time.seconds = time_within_budget(peer.call, roof.work);
    } else {
      works.push_back(peer.call);
    }
    workload.restore();
  }
  const std::vector<double> seconds = timer_.compare(works);
  row.seconds = seconds[0];
  row.roof_seconds = seconds[1] * static_cast<double>(bytes) / static_cast<double>(roof.bytes);
  for (std::size_t k = 2; k < seconds.size(); ++k) row.peers[k - 2].seconds = seconds[k];

  if (options().compares_policies()) row.over_default = gain_over_default_policy(work);
  if (options().timer.warm && family_.reports_host_time) {
    row.host_seconds = time_to_submit(work);
    row.roof_host_seconds = time_to_submit(roof.work);
  }
  workload.finish(row);
  return row;
}

Runner::Roof Runner::roof_for(Traffic traffic, Index bytes) {
  const Index room = roof_room(family_, context_.queue.device());
  bytes = std::min(bytes, room);
  const Index leeway = family_.is_blas ? 0 : bytes / 16;
  Index held = 0;
  for (const Roof& roof : roofs_) {
    if (roof.traffic == traffic && std::abs(roof.bytes - bytes) <= leeway) return roof;
    held += roof.bytes;
  }
  if (family_.is_blas || held + bytes > room) {
    roofs_.clear();
    freed_bytes_ += held;
  }
  return roofs_.emplace_back(traffic, bytes, timer_.roof(traffic, bytes));
}

// On a new queue, so that the scratch is this case's alone.
void Runner::make_first_call(const Workload& workload, Row& row) {
  context_.queue.wait();
  Queue queue{context_.queue.device()};
  queue.set_cache_policy(row.policy);
  const Stopwatch stopwatch;
  workload.call(queue);
  queue.wait();
  row.first_call_seconds = stopwatch.seconds();
  row.scratch_bytes = queue.scratch_bytes();
}

double Runner::time_within_budget(const Timer::Work& call, const Timer::Work& roof) {
  const TimerOptions& counts = options().timer;
  std::vector<double> times{one_call_timer_.seconds(call)};
  const double affordable = options().peer_ms / 1e3 / times[0];
  // Alternating with the roof, as our call does: what runs between two short calls slows them.
  if (affordable >= counts.warmups + counts.samples) return timer_.compare({call, roof}).front();
  while (static_cast<double>(times.size() + 1) <= std::min<double>(affordable, counts.samples)) {
    times.push_back(one_call_timer_.seconds(call));
  }
  std::ranges::sort(times);
  return times[(times.size() - 1) / 2];
}

// The median of short bursts. In a long one the host would wait for room in the queue.
double Runner::time_to_submit(const Timer::Work& work) {
  const int burst = std::min(options().timer.samples, 100);
  std::vector<double> times(options().timer.samples / burst);
  for (double& time : times) {
    context_.queue.wait();
    const Stopwatch stopwatch;
    for (int k = 0; k < burst; ++k) work();
    time = stopwatch.seconds();
  }
  context_.queue.wait();
  std::ranges::sort(times);
  return times[times.size() / 2] / burst;
}

Difference Runner::gain_over_default_policy(const Timer::Work& work) {
  Queue& queue = context_.queue;
  const CachePolicy own = queue.cache_policy();
  const auto under = [&](CachePolicy policy) {
    return [&, policy] {
      queue.set_cache_policy(policy);
      work();
    };
  };
  return measure_difference(timer_, under(CachePolicy::standard), under(own));
}

}  // namespace headrace::cli
