#include "call.hpp"

#include <utility>

namespace headrace::python {

void Call::add(const View& array) {
  if (!device_) device_ = array.device();
  // The library refuses an array of another device.
  if (array.device() != *device_ || device_->info().backend == Backend::cpu) return;
  Block& block = block_of(array);
  must_wait_ = must_wait_ || (block.needs_waiting() && !array.memory().read_only);
  if (!block.current_stream.is_valid()) return uses_.push_back({&block, nullptr});
  for (const Use& use : uses_) {
    if (use.block->current_stream.is(block.current_stream))
      return uses_.push_back({&block, use.owners});
  }
  const auto [handle, stream] =
      nb::cast<std::pair<std::uintptr_t, nb::object>>(block.current_stream());
  uses_.push_back({&block, lane_of_stream(*device_, handle, stream)});
}

SharedLane Call::chosen_lane() {
  if (!device_) raise(PyExc_ValueError, "the call has no array to show its device");
  if (SharedLane entered = entered_lane(*device_)) {
    is_entered_ = true;
    return entered;
  }
  for (const Use& use : uses_) {
    if (use.owners) return use.owners;
  }
  return own_lane(*device_);
}

void Call::follow_earlier_work(const SharedLane& lane) {
  for (Use& use : uses_) {
    if (use.owners) lane->queue.wait_for(use.owners->queue);
    if (use.block->last == lane) continue;
    if (use.block->last) lane->queue.wait_for(use.block->last->queue);
    use.replaced = std::exchange(use.block->last, lane);
  }
}

// A framework takes its current stream to hold all the work on its arrays, reads too.
void Call::hand_back(Lane& lane) {
  for (const Use& use : uses_) {
    if (use.owners) use.owners->queue.wait_for(lane.queue);
  }
  if (must_wait_) lane.queue.wait();
}

}  // namespace headrace::python
