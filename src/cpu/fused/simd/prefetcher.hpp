#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <span>
#include <utility>

#include "cpu/prefetch.hpp"

namespace headrace::cpu::fused {

/// Asks for the cache lines of a later tile while the loops work on this one. A burst of prefetches
/// would stall the core and then leave memory idle, so each loop reports its work as it goes, and
/// the lines are spread evenly over as much work as the last tile took.
class Prefetcher {
 public:
  /// About the most that one request asks for.
  static constexpr Index request_bytes = 8 * line_bytes;

  /// The addresses of its first and last bytes.
  struct Run {
    Index first;
    Index last;
  };

  /// Call it before the first `start` of each job, whose memory may then be freed.
  void forget() { history_.fill(std::bit_cast<Index>(this)); }

  /// Takes the next runs, which make about so many requests. It must be idle.
  void start(std::span<const Run> runs, Index requests) {
    const Index work = std::exchange(credited_, 0) - std::exchange(credit_, 0);
    if (requests > 0) interval_ = std::max<Index>(work / requests, 2 * line_bytes);
    next_ = runs.data();
    end_ = next_ + runs.size();
    take_run();
  }

  void stop() { credit_ = credited_ = never; }

  [[gnu::always_inline]] void finish() {
    while (!is_idle()) ask();
  }

  bool is_idle() const { return credited_ >= never; }

  /// Call it for every few lines of work.
  [[gnu::always_inline]] void pace(Index bytes) {
    credit_ -= bytes;
    while (credit_ < 0) [[unlikely]]
      ask();
  }

 private:
  static constexpr Index never = std::numeric_limits<Index>::max() / 2;

  [[gnu::always_inline]] void ask() {
    // A run that starts within a line may end in one more.
    const Index end = run_.first + request_bytes;
    const Index last = run_.last < end + line_bytes ? run_.last : end - 1;
    Index line = run_.first;
#pragma GCC unroll 1
    do {
      const auto* const address = std::bit_cast<const void*>(line);
      fills_l2_ ? __builtin_prefetch(address, 0, 2) : __builtin_prefetch(address);
      line += line_bytes;
    } while (line <= last);
    run_.first = line;
    if (!fills_l2_) wait_for(std::exchange(history_[requests_++ % history_.size()], last));
    add_credit(interval_);
    if (last == run_.last) take_run();
  }

  /// A core drops the prefetches that it has no room for. A load of an earlier line keeps it from
  /// running that far ahead. The value is not used, so another thread may be writing it.
  [[gnu::always_inline]] static void wait_for([[maybe_unused]] Index address) {
#ifdef __x86_64__
    asm volatile("cmpb $0, (%0)" : : "r"(address) : "cc");
#endif
  }

  [[gnu::always_inline]] void add_credit(Index work) {
    credit_ += work;
    credited_ += work;
  }

  [[gnu::always_inline]] void take_run() {
    if (next_ == end_) return add_credit(never);
    run_ = {next_->first & -line_bytes, next_->last};
    ++next_;
  }

#ifdef __x86_64__
  bool fills_l2_ = __builtin_cpu_is("intel") != 0;  // there, folds of bytes gain up to 40% by it
#else
  bool fills_l2_ = false;
#endif
  Index credit_ = never;    // the work that is left before the next request
  Index credited_ = never;  // in all, since the start
  Index interval_ = 0;      // of work between two requests
  Run run_{};               // what is left of the present one
  const Run* next_ = nullptr;
  const Run* end_ = nullptr;
  std::size_t requests_ = 0;
  std::array<Index, 32> history_{};  // an address from each of the latest requests
};

}  // namespace headrace::cpu::fused
