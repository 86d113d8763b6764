// The order between queues. Each allocation remembers the queue that last used it, and work on
// another queue waits for that one first.

#include <array>
#include <memory_resource>

#include "core/fail.hpp"
#include "ops/deferred_work.hpp"
#include "runtime/buffer.hpp"
#include "runtime/device_state.hpp"

namespace headrace::runtime {
namespace {

/// One call's use of a buffer on a GPU.
struct Use {
  Buffer* buffer;
  bool is_writable;
  std::optional<Queue> lenders;     // where the library that owns the buffer queues its work
  std::unique_ptr<Queue> replaced;  // the last queue before this call, which outlives the lock
};

/// Where work goes if no queue is entered. Work on the results of a capture stays in that capture.
Queue& queue_for(DeviceState& state, std::span<Use> uses) {
  for (Use& use : uses) {
    if (use.lenders) return *use.lenders;
  }
  for (const Use& use : uses) {
    const Allocation& allocation = use.buffer->allocation;
    if (!allocation.graphs.empty() && allocation.last &&
        allocation.last->impl().stream().is_capturing())
      return *allocation.last;
  }
  return state.default_queue();
}

void follow_earlier_work(Queue& queue, std::span<Use> uses) {
  const std::weak_ptr<void> graph = queue.impl().stream().captured_graph();
  for (Use& use : uses) {
    Allocation& allocation = use.buffer->allocation;
    if (use.lenders) queue.wait_for(*use.lenders);
    if (!allocation.last || *allocation.last != queue) {
      if (allocation.last) queue.wait_for(*allocation.last);
      use.replaced = std::exchange(allocation.last, std::make_unique<Queue>(queue));
    }
    if (!graph.expired() &&
        (allocation.graphs.empty() || allocation.graphs.back().lock() != graph.lock())) {
      std::erase_if(allocation.graphs, std::mem_fn(&std::weak_ptr<void>::expired));
      allocation.graphs.push_back(graph);
    }
  }
}

// A library takes its current stream to hold all the work on its arrays, reads too.
void precede_later_work(Queue& queue, std::span<Use> uses) {
  bool must_wait = false;
  for (Use& use : uses) {
    if (use.lenders) use.lenders->wait_for(queue);
    if (use.lenders || !use.buffer->lender) continue;
    use.buffer->needs_waiting = true;
    must_wait = must_wait || use.is_writable;
  }
  if (must_wait) queue.wait();
}

/// Null for an array of another device, which the operation refuses, as it does a read-only output.
Buffer* buffer_for(Device device, Access access) {
  Buffer* const buffer = access.array->device() == device ? buffer_of(*access.array) : nullptr;
  if (buffer && buffer->lender && access.is_written && !access.array->memory().read_only)
    buffer->lender->note_write();
  return buffer;
}

/// Work on the CPU ends with its call, and each thread has its own default queue.
void run_on_host(Device device, std::optional<Queue>& chosen, std::span<const Access> arrays,
                 const Work& work) {
  for (const Access access : arrays) {
    if (access.is_written) buffer_for(device, access);
  }
  const Blocking blocking;
  if (!chosen) return work(DeviceState::of(device).default_queue());
  const std::scoped_lock lock{DeviceState::of(device).order};
  work(*chosen);
}

void run_in_order(Device device, std::optional<Queue> chosen, std::span<const Access> arrays,
                  const Work& work) {
  const ops::HoldDeferredWork hold;
  if (device.info().backend == Backend::cpu) return run_on_host(device, chosen, arrays, work);
  std::array<std::byte, 8 * sizeof(Use)> room;
  std::pmr::monotonic_buffer_resource memory{room.data(), room.size()};
  std::pmr::vector<Use> uses{&memory};
  uses.reserve(arrays.size());
  for (const Access access : arrays) {
    Buffer* const buffer = buffer_for(device, access);
    if (!buffer) continue;
    uses.push_back({buffer,
                    !access.array->memory().read_only,
                    buffer->lender ? buffer->lender->current_queue() : std::nullopt,
                    {}});
  }

  DeviceState& state = DeviceState::of(device);
  const Blocking blocking;
  const std::scoped_lock lock{state.order};
  Queue& queue = chosen ? *chosen : queue_for(state, uses);
  follow_earlier_work(queue, uses);
  work(queue);
  precede_later_work(queue, uses);
}

}  // namespace

void run(std::span<const Access> arrays, const Work& work) {
  if (arrays.empty()) detail::reject("run", "the call has no array to show its device");
  const Device device = arrays[0].array->device();
  run_in_order(device, entered_queue(device), arrays, work);
}

void run_on(Queue queue, const Work& work) { run_in_order(queue.device(), queue, {}, work); }

void hand_over(const View& array, std::optional<void*> stream) {
  const Device device = array.device();
  if (!has_streams(device)) return;
  const std::optional<Queue> known =
      stream ? DeviceState::of(device).known_queue(*stream) : std::nullopt;
  // Nothing will show when an unknown stream is done with the memory.
  if (Buffer* const buffer = buffer_of(array); buffer && !known) buffer->is_reusable = false;
  const std::array accesses{reads(array)};
  if (known) return run_in_order(device, known, accesses, [](Queue&) {});
  if (stream) run(accesses, [&](Queue& queue) { Queue::borrow(device, *stream).wait_for(queue); });
}

}  // namespace headrace::runtime
