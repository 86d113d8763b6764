#include "cpu/team.hpp"

#include <hwy/cache_control.h>
#include <omp.h>
#include <sched.h>
#include <strings.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdlib>
#include <exception>

namespace headrace::cpu {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// An idle helper stays awake this long, which spans the gaps between a program's calls.
constexpr auto helper_spin = 1ms;

/// Meanwhile it yields this often, so a thread that wants its core hardly waits.
constexpr auto yield_interval = 25us;

/// The caller spins this long for shares that others are running. Then it sleeps, and a helper that
/// was preempted can have its core. A yield could cost it a whole time slice.
constexpr auto caller_spin = 100us;

/// A wakeup costs its sender microseconds, so those who wake pass it on.
constexpr int wakeups_per_thread = 3;

const bool may_spin = [] {
  const char* const policy = std::getenv("OMP_WAIT_POLICY");
  return !policy || strcasecmp(policy, "passive") != 0;
}();

thread_local bool in_share = false;

/// Whether `holds` came true in that time.
template <class Condition>
bool spin_until(const Condition& holds, Clock::duration time) {
  if (holds()) return true;
  if (!may_spin) return false;
  const auto end = Clock::now() + time;
  do {
    for (int tries = 0; tries < 32; ++tries) {
      if (holds()) return true;
      hwy::Pause();
    }
  } while (Clock::now() < end);
  return false;
}

/// Under OMP_PROC_BIND, OpenMP has bound the caller to one place, and new threads inherit that.
void allow_all_places(std::thread& thread) {
  cpu_set_t allowed{};
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> cores(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, cores.data());
    for (const int core : cores) CPU_SET(core, &allowed);
  }
  pthread_setaffinity_np(thread.native_handle(), sizeof allowed, &allowed);
}

}  // namespace

/// With no core idle, as while another library's threads spin, Linux wakes a thread on its waker's
/// core, where the two would take turns. So that core is closed to a helper until it is awake.
class Team::Sleeper {
 public:
  Sleeper() = default;
  Sleeper(const Sleeper&) = delete;
  Sleeper& operator=(const Sleeper&) = delete;
  ~Sleeper() {
    if (is_confined_) pthread_setaffinity_np(thread_, sizeof allowed_, &allowed_);
  }

  void keep_off_this_core() {
    const int core = sched_getcpu();
    if (core < 0 || thread_ == pthread_self() ||
        pthread_getaffinity_np(thread_, sizeof allowed_, &allowed_) != 0)
      return;
    cpu_set_t others = allowed_;
    CPU_CLR(core, &others);
    is_confined_ = pthread_setaffinity_np(thread_, sizeof others, &others) == 0;
  }

 private:
  pthread_t thread_ = pthread_self();
  cpu_set_t allowed_{};
  bool is_confined_ = false;
};

bool Team::is_in_share() { return in_share; }

Team::~Team() {
  is_ending_ = true;
  for (int share = 1; share <= std::ssize(helpers_); ++share) wake(share);
  for (std::thread& helper : helpers_) helper.join();
}

void Team::run(int shares, SharedWork work) {
  start_helpers(shares - 1);
  work_ = work;
  shares_ = shares;
  fegetmode(&float_mode_);
  unfinished_.store(shares, std::memory_order_relaxed);
  for (int first = 0; first < shares; first += word_bits) {
    const std::uint64_t bits = ~std::uint64_t{0} >> std::max(first + word_bits - shares, 0);
    word_of(first).offered = first == 0 ? bits & ~bit_of(0) : bits;
  }
  wake_some();
  in_share = true;
  const int done = work_from(0);
  in_share = false;
  // While the caller's shares still count, no helper can end the call and try to wake it.
  if (spin_until([&] { return unfinished_ == done; }, caller_spin)) return;
  if (unfinished_.fetch_sub(done) != done) wakeups_[0].acquire();
}

void Team::start_helpers(int count) {
  try {
    while (std::ssize(helpers_) < count) {
      helpers_.emplace_back(&Team::help, this, static_cast<int>(helpers_.size()) + 1);
      if (omp_get_proc_bind() != omp_proc_bind_false) allow_all_places(helpers_.back());
    }
  } catch (const std::exception&) {
    return;  // The system has no more threads or memory. Those that exist take all the shares.
  }
}

void Team::help(int share) {
  in_share = true;
  for (wait_for_offer(share); !is_ending_; wait_for_offer(share)) {
    if (!clear(word_of(share).offered, share)) continue;
    // Rounding and subnormals must not depend on which thread takes a share.
    fesetmode(&float_mode_);
    const int done = work_from(share);
    if (unfinished_.fetch_sub(done) == done) wakeups_[0].release();
  }
}

/// It may return with nothing on offer.
void Team::wait_for_offer(int share) {
  Word& word = word_of(share);
  const auto is_wanted = [&] { return (word.offered & bit_of(share)) != 0 || is_ending_; };
  // By the clock, so a helper that has lost its core for a time slice goes to sleep.
  for (const auto end = Clock::now() + helper_spin; may_spin && Clock::now() < end;) {
    if (spin_until(is_wanted, yield_interval)) return;
    std::this_thread::yield();
  }
  {
    Sleeper sleeper;
    sleepers_[share] = &sleeper;
    word.asleep |= bit_of(share);
    if (is_wanted()) wake(share);  // The offer may have come before the bit was set.
    wakeups_[share].acquire();
    sleepers_[share] = nullptr;
  }
  wake_some();
}

/// Whether the helper was asleep.
bool Team::wake(int share) {
  if (!clear(word_of(share).asleep, share)) return false;
  sleepers_[share]->keep_off_this_core();
  wakeups_[share].release();
  return true;
}

/// Only helpers whose shares are still on offer are woken.
void Team::wake_some() {
  int left = wakeups_per_thread;
  for (int first = 0; first < most_threads; first += word_bits) {
    const Word& word = word_of(first);
    if (word.asleep == 0) continue;
    while (const std::uint64_t wanted = word.asleep & word.offered) {
      if (wake(first + std::countr_zero(wanted)) && --left == 0) return;
    }
  }
}

/// Runs `share`, which this thread owns, and then any on offer. Returns how many it ran.
int Team::work_from(int share) {
  work_.call(work_.work, share);
  int done = 1;
  for (int first = 0; first < shares_; first += word_bits) {
    Word& word = word_of(first);
    // From the last, since helpers are woken from the first.
    while (const std::uint64_t offered = word.offered) {
      const int other = first + word_bits - 1 - std::countl_zero(offered);
      if (!clear(word.offered, other)) continue;
      work_.call(work_.work, other);
      ++done;
    }
  }
  return done;
}

}  // namespace headrace::cpu
