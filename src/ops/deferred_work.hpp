#pragma once

// Lets a queue start the work that a higher layer has deferred on this thread.

namespace headrace::ops {

struct DeferredWork {
  void (*starter)() = nullptr;
  int holds = 0;

  void start() const {
    if (starter && holds == 0) starter();
  }
};

inline thread_local DeferredWork deferred_work;

/// For code that holds a lock which starting that work would need.
class HoldDeferredWork {
 public:
  HoldDeferredWork() { ++deferred_work.holds; }
  HoldDeferredWork(const HoldDeferredWork&) = delete;
  HoldDeferredWork& operator=(const HoldDeferredWork&) = delete;
  ~HoldDeferredWork() { --deferred_work.holds; }
};

}  // namespace headrace::ops
