#pragma once

namespace headrace::cpu {

/// OpenMP's count for this thread. If nobody has set that, the cores that the thread may use.
int configured_threads();

/// configured_threads(), or 1 inside threaded work and on a thread that has come through a fork.
int available_threads();

/// A call of work(share), without its type.
struct SharedWork {
  const void* work;
  void (*call)(const void* work, int share);
};

void run_shares(int shares, SharedWork work);

/// Calls work(share) once for each share below `shares`, on at most as many threads. The calls may
/// come one after another, so none may wait for another. They must not throw.
template <class Work>
void on_threads(int shares, const Work& work) {
  if (shares == 1) return work(0);
  run_shares(shares, {&work, [](const void* erased, int share) {
                        (*static_cast<const Work*>(erased))(share);
                      }});
}

}  // namespace headrace::cpu
