#include "bench/runner.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bench/vector_reference.hpp"
#include "common/stopwatch.hpp"

namespace headrace::cli {
namespace {

std::unique_ptr<Peer> open_peer(const Queue& queue) {
  const Backend backend = queue.device().info().backend;
  if (backend == Backend::cpu) return open_cblas_peer();
  return backend == Backend::opencl ? open_clblast_peer(queue) : open_vendor_peer(queue);
}

/// On an unused queue, so that the scratch is this problem's alone.
void measure_first_call(Queue& filling, const auto& workload, Result& result) {
  filling.wait();
  Queue queue = new_queue_like(filling);
  const Stopwatch stopwatch;
  workload.run(queue);
  queue.wait();
  result.first_call_seconds = stopwatch.seconds();
  result.scratch_bytes = queue.scratch_bytes();
}

/// Checks the call that has just been made, and then one with device scalars.
Errors verify(Queue& queue, const Workload& workload, const Reference& reference) {
  const double error = reference.error(queue);
  Errors errors{error, error, reference.tolerance()};
  if (workload.problem().routine->is_triangular()) return errors;
  workload.reset_output(queue, reference.runs());
  workload.run_with_device_scalars(queue);
  errors.device_scalars = reference.error(queue);
  return errors;
}

/// Arithmetic on zeros, denormals or infinities may not take its usual time.
void warn_if_out_of_range(Queue& queue, const Workload& workload) {
  const VectorLayout x = workload.problem().x();
  if (x.length == 0 || x.members == 0) return;
  const Index middle = x.position(0, x.length / 2);
  const double size = std::abs(download(queue, workload.output(), {middle, 1})[0]);
  if (size > 1e-30 && size < 1e30) return;
  fmt::print(stderr, "headrace: warning: an element of x reached {:g} while timing {}\n", size,
             describe(workload.problem()));
}

}  // namespace

Runner::Runner(const BenchOptions& options, Device device)
    : options_{options},
      queue_{device},
      timer_{queue_, options.timer},
      one_call_timer_{queue_, {.samples = 1, .warmups = 0, .warm = options.timer.warm}},
      peer_{options.peer ? open_peer(queue_) : nullptr} {}

Result Runner::measure(const Problem& problem, CachePolicy policy) {
  queue_.set_cache_policy(policy);
  // Early, because a driver wipes freed memory, which slows whatever is next.
  if (roof_key(problem) != held_roof_key_) held_roof_ = nullptr;
  if (problem.routine->is_level1()) return measure_level1(problem);

  const bool verifies = options_.verify != 0;
  const Index timings = options_.compares_policies() ? 1 + 2 * difference_rounds : 1;
  const Index calls = timings * (Index{options_.timer.warmups} + options_.timer.samples) + 2;
  const MatrixData data = matrix_data(problem, calls, verifies && options_.verify_sample == 0);
  const Workload workload{queue_, problem, matrices_.provide(queue_, problem, data)};
  const Timer::Work peer_call = bind_peer(workload);
  std::optional<Reference> reference;
  if (verifies) reference.emplace(queue_, workload, matrices_, options_.verify_sample);

  Result result{.problem = problem};
  measure_first_call(queue_, workload, result);
  if (reference) result.errors = verify(queue_, workload, *reference);
  if (peer_call) result.peer = measure_peer(peer_call, workload, reference ? &*reference : nullptr);
  time_beside_roof([&] { workload.run(queue_); }, result);
  if (problem.routine->is_triangular()) warn_if_out_of_range(queue_, workload);
  return result;
}

Result Runner::measure_level1(const Problem& problem) {
  const VectorWorkload workload{queue_, problem};
  Timer::Work peer_call;
  try {
    // Some peers return at once from scal by 1, which is no time to compare with.
    const bool is_idle = problem.routine->level1 == Level1::scal && problem.alpha == 1.0;
    if (peer_ && !is_idle) peer_call = peer_->bind_level1(workload);
  } catch (const PeerLacks&) {
    peer_call = nullptr;  // libraries differ in what they have of level 1
  }
  std::optional<VectorReference> reference;
  if (options_.verify != 0) reference.emplace(queue_, workload, options_.verify_sample);

  Result result{.problem = problem};
  measure_first_call(queue_, workload, result);
  if (peer_call) result.peer = {peer_->name()};
  if (reference) {
    const double error = reference->error(queue_);
    reference->prepare_again(queue_);
    workload.run_with_device_scalars(queue_);
    result.errors = {error, reference->error(queue_), reference->tolerance()};
    if (result.peer) {
      reference->prepare_again(queue_);
      peer_call();
      result.peer->error = reference->error(queue_, true);
    }
  } else if (peer_call) {
    peer_call();
  }
  if (result.peer) result.peer->seconds = time_within_budget(peer_call, problem);
  time_beside_roof([&] { workload.run(queue_); }, result);
  return result;
}

Timer::Work Runner::bind_peer(const Workload& workload) {
  const Problem& problem = workload.problem();
  // A peer may take seconds over a long band.
  const bool is_long_band = problem.line == "band" || problem.line == "linear" ||
                            (problem.line == "odd" && problem.routine->storage == Storage::band);
  if (!peer_ || is_long_band) return nullptr;
  try {
    return peer_->bind(workload);
  } catch (const PeerLacks&) {
    const bool is_classic =
        problem.batching == Batching::none && problem.type == compute_type(problem.type);
    if (is_classic && !options_.keeps_going()) throw;
    return nullptr;
  }
}

PeerResult Runner::measure_peer(const Timer::Work& call, const Workload& workload,
                                const Reference* reference) {
  PeerResult peer{peer_->name()};
  workload.reset_output(queue_, reference ? std::span{reference->runs()} : std::span<const Run>{});
  call();
  if (reference) peer.error = reference->error(queue_);
  peer.seconds = time_within_budget(call, workload.problem());
  workload.reset_output(queue_, {});
  add_trsv_time(workload.problem(), peer);
  return peer;
}

double Runner::time_within_budget(const Timer::Work& call, const Problem& problem) {
  const double budget = options_.peer_ms / 1e3;
  std::vector<double> times{one_call_timer_.seconds(call)};
  const double affordable = budget / times[0];
  if (affordable >= options_.timer.warmups + options_.timer.samples) {
    // In turn with the roof, as ours is: a short call is slower the more has run since the last.
    return timer_.compare({call, roof_of(problem)}).front();
  }
  const double count = std::min<double>(affordable, options_.timer.samples);
  while (static_cast<double>(times.size() + 1) <= count)
    times.push_back(one_call_timer_.seconds(call));
  std::ranges::sort(times);
  return times[(times.size() - 1) / 2];
}

void Runner::add_trsv_time(const Problem& problem, PeerResult& peer) {
  if (problem.line != "solve") return;
  const std::string key =
      fmt::format("{} {} {}", precision_name(problem.type), option_letters(problem), problem.n);
  if (problem.routine->storage == Storage::full) peer_trsv_seconds_[key] = peer.seconds;
  if (const auto found = peer_trsv_seconds_.find(key); found != peer_trsv_seconds_.end()) {
    peer.trsv_seconds = found->second;
  }
}

// The roof's buffer must fit beside the operands. Past that size, its time is linear in bytes.
Runner::RoofKey Runner::roof_key(const Problem& problem) const {
  const Routine& routine = *problem.routine;
  return {routine.is_update() || routine.writes_x() || routine.writes_y() ? Traffic::copy
                                                                          : Traffic::read,
          std::clamp<Index>(true_bytes(problem), 1, queue_.device().info().memory_bytes / 16)};
}

const Timer::Work& Runner::roof_of(const Problem& problem) {
  held_roof_key_ = roof_key(problem);
  if (!held_roof_) held_roof_ = timer_.roof(held_roof_key_.first, held_roof_key_.second);
  return held_roof_;
}

void Runner::time_beside_roof(const Timer::Work& call, Result& result) {
  const std::vector<double> seconds = timer_.compare({call, roof_of(result.problem)});
  const Index timed = held_roof_key_.second;
  const Index bytes = std::max<Index>(true_bytes(result.problem), 1);
  result.seconds = seconds[0];
  result.roof_seconds = seconds[1] * static_cast<double>(bytes) / static_cast<double>(timed);
  result.cache = judge_policy(options_, queue_, timer_, call);
}

}  // namespace headrace::cli
