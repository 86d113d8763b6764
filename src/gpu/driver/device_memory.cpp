#include "gpu/driver/device_memory.hpp"

#include <algorithm>
#include <utility>

#include "gpu/driver/module_api.hpp"

namespace headrace::driver {
namespace {

/// A small block counts as this much, because it can pin a whole 2 MiB page of the driver's.
constexpr Index least_counted_bytes = 256 << 10;

}  // namespace

DeviceMemory::Block DeviceMemory::allocate(Index bytes) {
  const OutsideCapture outside{device_->api()};
  Block block{.bytes = bytes, .epoch = device_->epoch()};
  const auto attempt = [&] {
    device_->api().allocate(&block.memory, static_cast<std::size_t>(bytes));
    return block;
  };
  try {
    return attempt();
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::out_of_memory || !free_released_blocks()) throw;
  }
  return attempt();
}

void DeviceMemory::release(const Block& block) {
  {
    const std::scoped_lock lock{mutex_};
    released_.push_back(block);
    released_bytes_ += std::max(block.bytes, least_counted_bytes);
    if (released_bytes_ <= most_released_bytes_) return;
  }
  free_released_blocks();
}

bool DeviceMemory::free_released_blocks() {
  std::unique_lock lock{mutex_};
  const std::vector<Block> blocks = std::exchange(released_, {});
  released_bytes_ = 0;
  lock.unlock();

  const Current current{*device_};
  const OutsideCapture outside{device_->api()};
  const std::uint64_t epoch = device_->epoch();
  for (const Block& block : blocks) {
    // After a reset the address may belong to someone else.
    if (block.epoch == epoch) device_->api().release.unchecked(block.memory);
  }
  return !blocks.empty();
}

}  // namespace headrace::driver
