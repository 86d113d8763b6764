#include "cpu/threads.hpp"

#include <pthread.h>

namespace headrace::cpu {
namespace {

// A child has none of the team of the thread that forked, and libgomp would wait for it for ever.
// The child's new threads get new teams.
thread_local bool team_is_lost = false;
[[maybe_unused]] const int fork_handler =
    pthread_atfork(nullptr, nullptr, [] { team_is_lost = true; });

}  // namespace

int available_threads() { return team_is_lost ? 1 : omp_get_max_threads(); }

}  // namespace headrace::cpu
