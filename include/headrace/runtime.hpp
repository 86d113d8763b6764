#pragma once

// Arrays whose memory is pooled, and whose work is kept in order across queues and across other
// libraries' streams. docs/runtime.md has the rules. Any thread may call any of these.
//
//     View y = runtime::allocate(device, Type::f32, {n});
//     runtime::run({runtime::reads(x), runtime::writes(y)}, [&](Queue& queue) { copy(queue, x, y);
//     });

#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>

#include "headrace/export.hpp"
#include "headrace/queue.hpp"
#include "headrace/view.hpp"

namespace headrace::runtime {

/// Until the matching leave(), this thread's work on the queue's device goes on this queue.
HEADRACE_API void enter(const Queue& queue);
HEADRACE_API void leave(const Queue& queue);

/// Enters a queue for as long as it lives.
class Scope {
 public:
  explicit Scope(const Queue& queue) : queue_{queue} { enter(queue_); }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() { leave(queue_); }

 private:
  Queue queue_;
};

/// That of the queue that this thread entered last, or else the preferred device.
HEADRACE_API Device current_device();

/// The queue that this thread has entered on the device, or else the device's default one: on cuda
/// and hip the default stream, on OpenCL one for the process, and on the CPU one for each thread.
HEADRACE_API Queue current_queue(Device device);

/// The same queue each time for one CUstream or hipStream_t. It keeps `owner`, and so the stream,
/// alive.
HEADRACE_API Queue queue_of_stream(Device device, void* stream, std::shared_ptr<void> owner = {});

/// Uninitialised, and last axis fastest. The memory goes back to the device's pool with its last
/// view.
HEADRACE_API View allocate(Device device, Type type, const Extents& shape);

/// The memory that the device's pool keeps for new arrays, and a way to give it to the driver.
HEADRACE_API Index idle_bytes(Device device);
HEADRACE_API void release_memory(Device device);

/// A new contiguous array.
HEADRACE_API View copy_of(const View& array, Type type, Device device);

/// The same, or the array itself if it has that type and device.
HEADRACE_API View brought_to(const View& array, Type type, Device device);

/// Sets the target as `target = value;` would. The value may be on any device, and may overlap it.
HEADRACE_API void assign(const View& target, const View& value);

/// An array that some work uses.
struct Access {
  const View* array;
  bool is_written;
};

inline Access reads(const View& array) { return {&array, false}; }
inline Access writes(const View& array) { return {&array, true}; }

/// A reference to a function of a Queue.
class Work {
 public:
  template <std::invocable<Queue&> Function>
  Work(const Function& function) : function_{std::cref(function)} {}

  void operator()(Queue& queue) const { function_(queue); }

 private:
  std::function<void(Queue&)> function_;
};

/// Calls work(queue) on the first array's device, after the earlier work on each array and before
/// the later. Only the arrays of allocate() and borrow() are kept in order.
HEADRACE_API void run(std::span<const Access> arrays, const Work& work);

inline void run(std::initializer_list<Access> arrays, const Work& work) {
  run(std::span{arrays}, work);
}

/// Calls work(queue) while no other thread is giving that queue work through run().
HEADRACE_API void run_on(Queue queue, const Work& work);

/// Another library, as the owner of some memory. Destroying it lets go of that memory.
class Lender {
 public:
  Lender() = default;
  Lender(const Lender&) = delete;
  Lender& operator=(const Lender&) = delete;
  virtual ~Lender() = default;

  /// Where the owner now queues its work on the memory. If that is not known, the host waits after
  /// work that could write the memory, and before letting go of it.
  virtual std::optional<Queue> current_queue() = 0;

  /// Called before work that writes the memory.
  virtual void note_write() = 0;
};

/// Another library's elements, which the view keeps alive. If given, `ready` is a queue that
/// already follows the owner's work on them.
HEADRACE_API View borrow(const View& elements, std::shared_ptr<Lender> lender,
                         const std::optional<Queue>& ready = {});

/// Prepares for another library to use an array on cuda or hip. Its `stream`, if it names one, is
/// made to wait for the work on the array.
HEADRACE_API void hand_over(const View& array, std::optional<void*> stream);

/// The global lock of a language such as Python. The runtime releases it round whatever may block.
struct InterpreterLock {
  void* (*release)();  ///< gives null if this thread does not hold the lock
  void (*acquire)(void* released);
};

HEADRACE_API void set_interpreter_lock(InterpreterLock lock);

/// Releases that lock, if this thread holds it, for as long as it lives.
class HEADRACE_API Blocking {
 public:
  Blocking();
  Blocking(const Blocking&) = delete;
  Blocking& operator=(const Blocking&) = delete;
  ~Blocking();

 private:
  void* released_;
};

}  // namespace headrace::runtime
