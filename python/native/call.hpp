#pragma once

#include "memory.hpp"
#include "small_vector.hpp"

namespace headrace::python {

/// Runs one operation without the GIL, after earlier work on its arrays and before later work.
class Call {
 public:
  /// The operands must outlive the call.
  void add(const View& array);
  void add(const Matrix& a) { add(a.elements()); }
  void add(const Shard& a) { add(a.elements()); }
  void add(const Scalar& scalar) {
    if (scalar.on_device()) add(*scalar.on_device());
  }
  void add(const std::vector<View>& arrays) {
    for (const View& array : arrays) add(array);
  }
  template <class Other>
  void add(const Other& /*value*/) {}

  /// Calls work(queue) on the first array's device. Only the caller may drop a View.
  template <class Work>
  void run(const Work& work) {
    run_on(chosen_lane(), work);
  }

  template <class Work>
  void run_on(const SharedLane& lane, const Work& work) {
    const nb::gil_scoped_release released;
    // Work on the CPU is done when it returns, so only a queue that threads may share is locked.
    std::unique_lock lock{*lane->mutex, std::defer_lock};
    if (!uses_.empty() || is_entered_) lock.lock();
    follow_earlier_work(lane);
    work(lane->queue);
    hand_back(*lane);
  }

 private:
  struct Use {
    Block* block;
    SharedLane owners;         // the current stream of the framework that owns the block
    SharedLane replaced = {};  // held until the GIL is back
  };

  SharedLane chosen_lane();
  void follow_earlier_work(const SharedLane& lane);
  void hand_back(Lane& lane);

  std::optional<Device> device_;
  bool is_entered_ = false;
  bool must_wait_ = false;
  SmallVector<Use> uses_;
};

/// Calls operation(queue, operands...).
template <class Operation, class... Operands>
void run(const Operation& operation, const Operands&... operands) {
  Call call;
  (call.add(operands), ...);
  call.run([&](Queue& queue) { operation(queue, operands...); });
}

/// For a function that has overloads.
#define HEADRACE_RUN(function, ...) \
  run([](Queue& queue, const auto&... operands) { function(queue, operands...); }, __VA_ARGS__)

}  // namespace headrace::python
