#include "memory.hpp"

#include <map>
#include <utility>

namespace headrace::python {
namespace {

/// Sizes within an eighth of each other share their blocks.
Index block_size(Index bytes) {
  const auto step = std::max<Index>(
      512, static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(bytes))) / 8);
  return std::max<Index>(1, (bytes + step - 1) / step) * step;
}

Index most_idle_bytes(Device device) { return device.info().memory_bytes / 16; }

View new_array(Queue& queue, Type type, const Extents& shape) {
  const auto attempt = [&] {
    const nb::gil_scoped_release released;
    return queue.allocate(type, shape);
  };
  try {
    return attempt();
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::out_of_memory) throw;
  }
  pool_of(queue.device()).release();
  return attempt();
}

}  // namespace

Pool::Idle Pool::take(Index bytes) {
  std::vector<Idle>& blocks = idle_[bytes];
  if (blocks.empty()) {
    const SharedLane lane = current_lane(device_);
    return {new_array(lane->queue, Type::u8, {bytes}).memory().owner, nullptr};
  }
  Idle idle = std::move(blocks.back());
  blocks.pop_back();
  idle_bytes_ -= bytes;
  return idle;
}

void Pool::give(Index bytes, Idle idle) {
  if (idle_bytes_ + bytes > most_idle_bytes(device_)) release();
  idle_[bytes].push_back(std::move(idle));
  idle_bytes_ += bytes;
}

void Pool::release() {
  idle_bytes_ = 0;
  // A lane's end may run Python code, so the pool is empty before it.
  const auto released = std::exchange(idle_, {});
}

Pool& pool_of(Device device) {
  static auto& pools = *new std::map<const DeviceInfo*, Pool>;
  return pools.try_emplace(&device.info(), device).first->second;
}

Block::~Block() {
  try {
    if (pool) pool->give(bytes, {std::move(memory), std::move(last)});
    if (last && needs_waiting()) {
      const nb::gil_scoped_release released;
      last->queue.wait();
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // The memory is freed, and the queue's next use reports a failed driver.
  }
}

View allocate(Device device, Type type, const Extents& shape) {
  double most_bytes = static_cast<double>(size_of(type));
  for (const Index extent : shape)
    most_bytes *= extent < 0 ? INFINITY : static_cast<double>(std::max<Index>(extent, 1));
  const bool is_pooled = device.info().backend != Backend::cpu &&
                         most_bytes < static_cast<double>(most_idle_bytes(device));
  if (!is_pooled) {
    const SharedLane lane = current_lane(device);
    return adopt(new_array(lane->queue, type, shape), nullptr);
  }
  Extents strides = shape;
  Index size = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis)
    strides[axis] = std::exchange(size, size * shape[axis]);
  const auto block = std::make_shared<Block>();
  block->bytes = block_size(size * size_of(type));
  Pool& pool = pool_of(device);
  Pool::Idle idle = pool.take(block->bytes);
  block->memory = std::move(idle.memory);
  block->last = std::move(idle.last);
  block->pool = &pool;
  return {{device, block->memory.get(), block->bytes, false, block}, type, 0, shape, strides};
}

View adopt(const View& array, SharedLane lane) {
  const auto block = std::make_shared<Block>();
  Memory memory = array.memory();
  block->memory = std::exchange(memory.owner, block);
  if (array.device().info().backend != Backend::cpu) block->last = std::move(lane);
  return {std::move(memory), array.type(), array.byte_offset(), array.shape(), array.strides()};
}

}  // namespace headrace::python
