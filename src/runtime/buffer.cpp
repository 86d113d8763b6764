#include "runtime/buffer.hpp"

#include "core/extents.hpp"
#include "runtime/device_state.hpp"

namespace headrace::runtime {

void Buffer::operator()(void* /*handle*/) noexcept {
  try {
    if (pool) return pool->give(std::move(allocation), is_reusable);
    if (needs_waiting && allocation.last) {
      const Blocking blocking;
      allocation.last->wait();
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // The memory is freed, and the queue's next use reports a failed driver.
  }
}

View allocate(Device device, Type type, const Extents& shape) {
  const Index bytes = detail::allocatable_bytes(device.info(), type, shape);
  Buffer buffer;
  buffer.pool = &DeviceState::of(device).pool;
  buffer.allocation = buffer.pool->take(bytes);
  void* const handle = buffer.allocation.memory.get();
  return {{device, handle, bytes, false, {handle, std::move(buffer)}},
          type,
          0,
          shape,
          detail::contiguous_strides(shape)};
}

View borrow(const View& elements, std::shared_ptr<Lender> lender,
            const std::optional<Queue>& ready) {
  Buffer buffer;
  buffer.allocation.memory = elements.memory().owner;
  if (ready) buffer.allocation.last = std::make_unique<Queue>(*ready);
  buffer.lender = std::move(lender);
  buffer.needs_waiting = ready.has_value();
  Memory memory = elements.memory();
  memory.owner = {memory.handle, std::move(buffer)};
  return {std::move(memory), elements.type(), elements.byte_offset(), elements.shape(),
          elements.strides()};
}

Index idle_bytes(Device device) { return DeviceState::of(device).pool.idle_bytes(); }

MemoryUse memory_use(Device device) {
  const MemoryUse arrays = DeviceState::of(device).pool.use();
  const Index scratch = current_queue(device).scratch_bytes();
  return {arrays.bytes + scratch, arrays.peak_bytes + scratch};
}

void reset_peak_memory(Device device) { DeviceState::of(device).pool.reset_reported_peak(); }

void release_memory(Device device) {
  const Blocking blocking;
  DeviceState::of(device).release_idle();
  current_queue(device).impl().stream().free_released_memory();
}

}  // namespace headrace::runtime
