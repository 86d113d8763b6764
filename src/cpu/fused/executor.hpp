#pragma once

#include <map>
#include <utility>

#include "cpu/fused/evaluator.hpp"
#include "cpu/parallel.hpp"
#include "cpu/range.hpp"

namespace headrace::cpu::fused {

/// What a queue keeps between expressions, so that a warm call allocates nothing.
class Executor {
 public:
  /// For the operands that have no policy of their own.
  void set_usual_policy(CachePolicy policy) { usual_policy_ = policy; }

  /// The inputs outside `moving` have one value for the whole call.
  Job start(const detail::Bound& bound, OperandSet moving) {
    const ir::Program& program = *bound.program;
    const OperandSet uniform = ~moving & ((1U << program.inputs) - 1);
    if (plans_.size() > max_plans) plans_.clear();
    const auto found = plans_.try_emplace({program.fingerprint, uniform}, program, uniform).first;
    std::byte* const tables = tables_.reserve(ir::max_operands * max_block_size * sizeof(Index));
    return {bound, found->second, reinterpret_cast<Index*>(tables)};
  }

  /// Prepares as many threads as `bytes` of traffic justify. See Evaluator::reserve.
  void reserve_threads(Job& job, double bytes, int states, Index spare_bytes = 0) {
    job.expect_traffic(bytes, usual_policy_);
    bytes_ = bytes;
    streams_ = job.streams;
    threads_ = threads_for(bytes);
    if (std::ssize(evaluators_) < threads_) evaluators_.resize(threads_);
    for (int k = 0; k < threads_; ++k) evaluators_[k].reserve(job, states, spare_bytes);
  }

  /// Calls work(evaluator, range) for ranges that make up [0, count). They depend on the threads.
  template <class Work>
  void share(Index count, const Work& work) {
    const auto take = [&](int thread, Range range) {
      evaluators_[thread].begin();
      work(evaluators_[thread], range);
      if (streams_) finish_streaming();
    };
    if (threads_ == 1) return take(0, {0, count});
    const Index run = run_of_tasks(threads_, count, bytes_);
    parallel_for(threads_, detail::divide_up(count, run), 1, [&](Index k, int thread) {
      take(thread, {k * run, std::min(count, (k + 1) * run)});
    });
  }

  /// Room for `elements` states that all threads can reach.
  States shared_states(const Plan& plan, Index elements) {
    const Index pitch = detail::round_up(elements * plan.widest, 64);
    return {shared_.reserve(pitch * std::ssize(plan.fields)), pitch};
  }

 private:
  static constexpr std::size_t max_plans = 256;

  std::map<std::pair<std::array<std::uint64_t, 2>, OperandSet>, Plan> plans_;
  Scratch tables_;
  std::vector<Evaluator> evaluators_;
  Scratch shared_;
  double bytes_ = 0;
  int threads_ = 1;
  bool streams_ = false;
  CachePolicy usual_policy_ = CachePolicy::standard;
};

void run_mapping(Executor& executor, const detail::Mapping& mapping);
void run_reduction(Executor& executor, const detail::Reduction& reduction);
void run_scanning(Executor& executor, const detail::Scanning& scanning);

}  // namespace headrace::cpu::fused
