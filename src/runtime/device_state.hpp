#pragma once

#include <atomic>
#include <list>

#include "problems/backend.hpp"
#include "runtime/pool.hpp"

namespace headrace::runtime {

inline bool has_streams(Device device) {
  return device.info().backend == Backend::cuda || device.info().backend == Backend::hip;
}

/// What the runtime keeps for one device, until the process ends.
class DeviceState final : public detail::MemoryCache {
 public:
  static DeviceState& of(Device device);

  explicit DeviceState(Device device) : pool{device}, device_{device} {}

  void release_idle() override { pool.trim(0); }

  Queue& default_queue();

  /// None unless the stream is known to be alive.
  std::optional<Queue> known_queue(void* stream);
  Queue queue_of_stream(void* stream, std::shared_ptr<void> owner);

  Pool pool;

  /// Guards the device's queues while they are given work, and each allocation's last queue.
  detail::ForkSafeMutex order;

 private:
  Device device_;
  detail::ForkSafeMutex queues_mutex_;
  std::unique_ptr<Queue> default_queue_;
  std::atomic<bool> has_default_queue_ = false;
  std::list<Queue> borrowed_;  // the latest first
};

/// None unless this thread has entered a queue on the device.
std::optional<Queue> entered_queue(Device device);

}  // namespace headrace::runtime
