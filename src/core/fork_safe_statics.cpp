// The compiler locks a function's static variable while it is initialised. The linker's --wrap
// sends those locks here, so that fork waits for them as it does for a ForkSafeMutex.

#include <cxxabi.h>

#include "core/fork.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker's names
extern "C" {

int __real___cxa_guard_acquire(abi::__guard* guard);
void __real___cxa_guard_release(abi::__guard* guard);
void __real___cxa_guard_abort(abi::__guard* guard);

int __wrap___cxa_guard_acquire(abi::__guard* guard) {
  headrace::detail::Forks::delay();
  const int must_initialise = __real___cxa_guard_acquire(guard);
  if (must_initialise == 0) headrace::detail::Forks::allow();
  return must_initialise;
}

void __wrap___cxa_guard_release(abi::__guard* guard) {
  __real___cxa_guard_release(guard);
  headrace::detail::Forks::allow();
}

void __wrap___cxa_guard_abort(abi::__guard* guard) {
  __real___cxa_guard_abort(guard);
  headrace::detail::Forks::allow();
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
