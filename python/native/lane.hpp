#pragma once

// Which queue a call runs on. Only Lane::queue may be used without the GIL.

#include <memory>
#include <mutex>

#include "nanobind.hpp"

namespace headrace::python {

/// A queue as Python has it.
struct Lane {
  /// `owner` is the object whose stream the queue borrows.
  explicit Lane(const Queue& its_queue, nb::object owner = {});

  Device device() const { return queue.device(); }

  nb::object stream_owner;
  Queue queue;
  std::mutex*
      mutex;  // one for each device: it guards the queue, and the order of the device's arrays
};

using SharedLane = std::shared_ptr<Lane>;

/// What Python calls a Queue.
struct LaneHandle {
  SharedLane lane;
};

inline bool has_streams(Device device) {
  return device.info().backend == Backend::cuda || device.info().backend == Backend::hip;
}

/// This thread's open `with` blocks, innermost last.
std::vector<SharedLane>& entered_lanes();

/// Closes the innermost block of the lane.
void leave_lane(const SharedLane& lane);

/// Null if this thread has entered none on the device.
SharedLane entered_lane(Device device);

/// On cuda and hip, the device's default stream. Each thread has its own on the CPU.
const SharedLane& own_lane(Device device);

/// The one that is entered, or else the device's own.
SharedLane current_lane(Device device);

/// For a CUstream or hipStream_t that lives as long as `owner`.
SharedLane lane_of_stream(Device device, std::uintptr_t stream, nb::object owner);

/// Null unless the stream is known to be alive.
SharedLane known_lane(Device device, std::uintptr_t stream);

}  // namespace headrace::python
