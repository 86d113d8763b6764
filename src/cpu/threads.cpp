#include "cpu/threads.hpp"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <cstdlib>
#include <new>

#include "cpu/host_limits.hpp"
#include "cpu/team.hpp"

namespace headrace::cpu {
namespace {

/// OpenMP's count while nobody has set it, or 0 if the environment has.
const int default_count = std::getenv("OMP_NUM_THREADS") ? 0 : omp_get_num_procs();

// A child has none of the helpers of the thread that forked. Its new threads get new teams.
thread_local bool team_is_lost = false;
[[maybe_unused]] const int fork_handler =
    pthread_atfork(nullptr, nullptr, [] { team_is_lost = true; });

/// Null if there is no memory for one. Not a thread_local: that dies before exit handlers and
/// static destructors, which may make calls.
Team* own_team() {
  static const pthread_key_t key = [] {
    pthread_key_t created{};
    pthread_key_create(&created, [](void* team) {
      if (!team_is_lost) delete static_cast<Team*>(team);
    });
    return created;
  }();
  auto* team = static_cast<Team*>(pthread_getspecific(key));
  if (!team) {
    team = new (std::nothrow) Team;
    pthread_setspecific(key, team);
  }
  return team;
}

bool must_work_alone() {
  return team_is_lost || Team::is_in_share() ||
         (omp_in_parallel() != 0 && omp_get_active_level() >= omp_get_max_active_levels());
}

}  // namespace

int configured_threads() {
  static const int quota = host_limits().cores;
  // OpenMP counts the cores of the thread's affinity mask, with a system call.
  thread_local const int cores = std::min(omp_get_num_procs(), quota);
  const int count = omp_get_max_threads();
  return std::min(
      {count, count == default_count ? cores : count, omp_get_thread_limit(), Team::most_threads});
}

int available_threads() { return must_work_alone() ? 1 : configured_threads(); }

void run_shares(int shares, SharedWork work) {
  if (Team* const team = must_work_alone() ? nullptr : own_team()) return team->run(shares, work);
  for (int share = 0; share < shares; ++share) work.call(work.work, share);
}

}  // namespace headrace::cpu
