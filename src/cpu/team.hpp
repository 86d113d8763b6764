#pragma once

#include <semaphore.h>

#include <array>
#include <atomic>
#include <cfenv>
#include <cstdint>
#include <thread>
#include <vector>

#include "cpu/threads.hpp"

namespace headrace::cpu {

/// One calling thread and its helpers. Share 0 of a call is the caller's and share k is offered to
/// helper k, which may have its data in cache from the last call. A thread that has done its own
/// share takes those still on offer, so a call never waits for a thread that has not started.
class Team {
 public:
  static constexpr int most_threads = 1024;

  Team() = default;
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  /// For the team's own caller only, with at most `most_threads` shares.
  void run(int shares, SharedWork work);

  /// Whether this thread is working for any team.
  static bool is_in_share();

 private:
  /// libstdc++'s own spins before it sleeps, and can miss a release.
  class Semaphore {
   public:
    Semaphore() { sem_init(&semaphore_, 0, 0); }
    Semaphore(const Semaphore&) = delete;
    Semaphore& operator=(const Semaphore&) = delete;
    ~Semaphore() { sem_destroy(&semaphore_); }

    void release() { sem_post(&semaphore_); }
    void acquire() {
      while (sem_wait(&semaphore_) != 0) {
      }  // a signal came
    }

   private:
    sem_t semaphore_{};
  };

  class Sleeper;

  static constexpr int word_bits = 64;

  /// A bit for each of 64 shares and their helpers. Whoever clears a bit owns that share, or must
  /// wake that helper.
  struct Word {
    alignas(64) std::atomic<std::uint64_t> offered = 0;
    alignas(64) std::atomic<std::uint64_t> asleep = 0;
  };

  Word& word_of(int share) { return words_[share / word_bits]; }
  static std::uint64_t bit_of(int share) { return std::uint64_t{1} << share % word_bits; }
  static bool clear(std::atomic<std::uint64_t>& bits, int share) {
    return (bits.fetch_and(~bit_of(share)) & bit_of(share)) != 0;
  }

  void start_helpers(int count);
  void help(int share);
  void wait_for_offer(int share);
  bool wake(int share);
  void wake_some();
  int work_from(int share);

  std::array<Word, most_threads / word_bits> words_;
  // These change only while no share is on offer or running.
  alignas(64) SharedWork work_{};
  int shares_ = 0;
  femode_t float_mode_{};
  /// Whoever takes this to 0 has ended the call.
  alignas(64) std::atomic<int> unfinished_ = 0;
  alignas(64) std::atomic<bool> is_ending_ = false;
  std::vector<std::thread> helpers_;
  /// Where each share's thread sleeps.
  std::array<Semaphore, most_threads> wakeups_;
  /// Valid for whoever has cleared the helper's `asleep` bit, until it wakes that helper.
  std::array<Sleeper*, most_threads> sleepers_{};
};

}  // namespace headrace::cpu
