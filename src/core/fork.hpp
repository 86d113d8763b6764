#pragma once

// A child of fork has only the thread that forked, so a lock that another thread held would stay
// held, over half-changed data. fork is therefore made to wait until no such lock is held.

#include <pthread.h>

#include <mutex>

namespace headrace::detail {

/// Each shared object that includes this has its own.
class Forks {
 public:
  /// How many forks led to this process. A value that has changed shows that this is a child.
  static int generation() { return generation_; }

  /// Makes other threads' forks wait until allow(). Calls may nest.
  static void delay() {
    if (delays_++ == 0) pthread_rwlock_rdlock(&barrier_);
  }

  static void allow() {
    if (--delays_ == 0) pthread_rwlock_unlock(&barrier_);
  }

 private:
  // A thread cannot wait for itself. It forks under a lock only when a driver starts a program.
  static void before() {
    if (delays_ == 0) pthread_rwlock_wrlock(&barrier_);
  }

  static void in_parent() {
    if (delays_ == 0) pthread_rwlock_unlock(&barrier_);
  }

  static void in_child() {
    if (delays_ == 0) barrier_ = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    ++generation_;
  }

  static inline pthread_rwlock_t barrier_ = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
  static inline thread_local int delays_ = 0;
  static inline int generation_ = 0;
  static inline const int handlers_ = pthread_atfork(before, in_parent, in_child);
};

/// A mutex that a forked child finds free, and whose data it finds whole.
///
/// Its holder must not wait for anything that a forking thread may hold, such as Python's GIL.
class ForkSafeMutex {
 public:
  void lock() {
    Forks::delay();
    mutex_.lock();
  }

  bool try_lock() {
    Forks::delay();
    if (mutex_.try_lock()) return true;
    Forks::allow();
    return false;
  }

  void unlock() {
    mutex_.unlock();
    Forks::allow();
  }

 private:
  std::mutex mutex_;
};

}  // namespace headrace::detail
