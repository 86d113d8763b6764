#pragma once

#include <map>
#include <tuple>

#include "cpu/fused/tile_fold.hpp"
#include "cpu/parallel.hpp"
#include "cpu/range.hpp"

namespace headrace::cpu::fused {

/// What a queue keeps between expressions, so that a warm call allocates nothing.
class Executor {
 public:
  /// For the operands that have no policy of their own.
  void set_usual_policy(CachePolicy policy) { usual_policy_ = policy; }

  /// Its problems will be parts of a large one, so only operands that are kept are in cache.
  void expect_parts() { runs_parts_ = true; }

  /// The inputs outside `moving` have one value for the whole call.
  Job start(const detail::Bound& bound, OperandSet moving, bool is_scan = false) {
    const ir::Program& program = *bound.program;
    const OperandSet uniform = ~moving & ((1U << program.inputs) - 1);
    if (plans_.size() > max_plans) plans_.clear();
    latest_ =
        &plans_.try_emplace({program.fingerprint, uniform, is_scan}, program, uniform, is_scan)
             .first->second;
    return {bound, latest_->plan, latest_->accesses, usual_policy_, runs_parts_};
  }

  /// Prepares as many threads as the job's traffic justifies.
  void reserve_threads(const Job& job, const Room& room) {
    bytes_ = job.traffic;
    streams_ = job.streams;
    threads_ = threads_for(bytes_);
    if (std::ssize(evaluators_) < threads_) evaluators_.resize(threads_);
    for (int k = 0; k < threads_; ++k) evaluators_[k].reserve(job, room);
  }

  int threads() const { return threads_; }

  /// Those of the latest job's plan.
  std::vector<TileFold>& tile_folds() { return latest_->tile_folds; }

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
    const Index pitch = detail::round_up(elements * plan.widest_field, 64);
    return {shared_.reserve(pitch * std::ssize(plan.field_sizes)), pitch};
  }

 private:
  static constexpr std::size_t max_plans = 256;

  /// A plan, with the tables of its latest call, which the next is likely to need too.
  struct Entry {
    Entry(const ir::Program& program, OperandSet uniform, bool is_scan)
        : plan{program, uniform, is_scan} {}

    Plan plan;
    std::vector<Access> accesses;
    std::vector<TileFold> tile_folds;
  };

  std::map<std::tuple<std::array<std::uint64_t, 2>, OperandSet, bool>, Entry> plans_;
  Entry* latest_ = nullptr;
  std::vector<Evaluator> evaluators_;
  Scratch shared_;
  double bytes_ = 0;
  int threads_ = 1;
  bool streams_ = false;
  bool runs_parts_ = false;
  CachePolicy usual_policy_ = CachePolicy::standard;
};

void run_mapping(Executor& executor, const detail::Mapping& mapping);
void run_reduction(Executor& executor, const detail::Reduction& reduction);
void run_scanning(Executor& executor, const detail::Scanning& scanning);

}  // namespace headrace::cpu::fused
