#include "gpu/driver/graph_memory.hpp"

#include <algorithm>
#include <bit>
#include <memory>

#include "gpu/driver/module_api.hpp"

namespace headrace::driver {
namespace {

// The same in both APIs.
constexpr unsigned no_destructor_sync = 1;
constexpr unsigned move_reference = 1;

constexpr Index smallest_block = 64 << 10;

}  // namespace

void give_to_graph(ModuleDevice& device, void* graph, std::shared_ptr<void> held) {
  auto owner = std::make_unique<std::shared_ptr<void>>(std::move(held));
  void* object = nullptr;
  const OutsideCapture outside{device.api()};
  // Without shared user objects nothing tells when the last replay has run, so the object is held
  // for ever.
  if (device.graphs_share_user_objects()) {
    const auto let_go = [](void* given) { delete static_cast<std::shared_ptr<void>*>(given); };
    device.api().create_user_object(&object, owner.get(), let_go, 1, no_destructor_sync);
  }
  [[maybe_unused]] const std::shared_ptr<void>* const owned_by_object = owner.release();
  if (object) device.api().give_to_graph(graph, object, 1, move_reference);
}

GraphMemory::Block GraphMemory::lend(ModuleDevice& device, void* graph, Index bytes) {
  // Powers of two keep a capture of rising sizes to a few blocks, and make freed blocks reusable.
  const auto rounded = std::bit_ceil(static_cast<std::size_t>(std::max(bytes, smallest_block)));
  const Block block = take(device, static_cast<Index>(rounded));
  give_to_graph(device, graph, {block.memory, [this, block](void*) {
                                  const std::scoped_lock lock{mutex_};
                                  spares_.push_back(block);
                                }});
  return block;
}

GraphMemory::Block GraphMemory::take(ModuleDevice& device, Index bytes) {
  const std::uint64_t epoch = device.epoch();
  {
    const std::scoped_lock lock{mutex_};
    std::erase_if(spares_, [&](const Block& spare) { return spare.epoch != epoch; });
    if (const auto spare = std::ranges::find(spares_, bytes, &Block::bytes);
        spare != spares_.end()) {
      const Block block = *spare;
      spares_.erase(spare);
      return block;
    }
  }
  return device.memory().allocate(bytes);
}

}  // namespace headrace::driver
