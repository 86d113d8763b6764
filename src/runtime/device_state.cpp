#include "runtime/device_state.hpp"

#include <algorithm>
#include <bit>

#include "core/fail.hpp"
#include "headrace/runtime.hpp"
#include "ops/deferred_work.hpp"

namespace headrace::runtime {
namespace {

/// Each holds its kernels and scratch, and keeps its stream alive.
constexpr std::size_t max_borrowed_queues = 64;

/// Innermost last.
thread_local std::vector<Queue> entered_queues;

}  // namespace

DeviceState& DeviceState::of(Device device) {
  std::atomic<detail::MemoryCache*>& slot = device.impl().memory_cache;
  detail::MemoryCache* state = slot.load(std::memory_order_acquire);
  if (!state) {
    auto made = std::make_unique<DeviceState>(device);
    if (slot.compare_exchange_strong(state, made.get())) state = made.release();
  }
  return static_cast<DeviceState&>(*state);
}

Queue& DeviceState::default_queue() {
  if (device_.info().backend == Backend::cpu) {
    thread_local Queue own{device_};
    return own;
  }
  if (!has_default_queue_.load(std::memory_order_acquire)) {
    const std::scoped_lock lock{queues_mutex_};
    if (!default_queue_) {
      default_queue_ = std::make_unique<Queue>(
          has_streams(device_) ? Queue::borrow(device_, nullptr) : Queue{device_});
    }
    has_default_queue_.store(true, std::memory_order_release);
  }
  return *default_queue_;
}

std::optional<Queue> DeviceState::known_queue(void* stream) {
  // 1 and 2 are the legacy and per-thread default streams, which the null stream is ordered with.
  if (std::bit_cast<std::uintptr_t>(stream) <= 2) return default_queue();
  const std::scoped_lock lock{queues_mutex_};
  const auto found = std::ranges::find(borrowed_, stream, &Queue::native_handle);
  if (found == borrowed_.end()) return std::nullopt;
  borrowed_.splice(borrowed_.begin(), borrowed_, found);
  return borrowed_.front();
}

Queue DeviceState::queue_of_stream(void* stream, std::shared_ptr<void> owner) {
  if (const std::optional<Queue> known = known_queue(stream)) return *known;
  const Queue queue = Queue::borrow(device_, stream);
  queue.impl().stream_owner = std::move(owner);
  std::list<Queue> oldest;  // outlives the lock, as its end may run the owner's code
  const std::scoped_lock lock{queues_mutex_};
  borrowed_.push_front(queue);
  if (borrowed_.size() > max_borrowed_queues)
    oldest.splice(oldest.begin(), borrowed_, std::prev(borrowed_.end()));
  return queue;
}

std::optional<Queue> entered_queue(Device device) {
  for (auto queue = entered_queues.rbegin(); queue != entered_queues.rend(); ++queue) {
    if (queue->device() == device) return *queue;
  }
  return std::nullopt;
}

void enter(const Queue& queue) {
  ops::deferred_work.start();
  entered_queues.push_back(queue);
}

void leave(const Queue& queue) {
  try {
    ops::deferred_work.start();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // Each array's work is tried again when that array is needed.
  }
  const auto found = std::find(entered_queues.rbegin(), entered_queues.rend(), queue);
  if (found != entered_queues.rend()) entered_queues.erase(std::next(found).base());
}

Device current_device() {
  return entered_queues.empty() ? Device::preferred() : entered_queues.back().device();
}

Queue current_queue(Device device) {
  const std::optional<Queue> entered = entered_queue(device);
  return entered ? *entered : DeviceState::of(device).default_queue();
}

Queue queue_of_stream(Device device, void* stream, std::shared_ptr<void> owner) {
  if (!has_streams(device))
    detail::reject("queue_of_stream", "device = {} is neither cuda nor hip", device.info().id);
  return DeviceState::of(device).queue_of_stream(stream, std::move(owner));
}

}  // namespace headrace::runtime
