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

GraphMemory::Block GraphMemory::lend(ModuleDevice& device, void* graph, Index bytes) {
  // Powers of two keep a capture of rising sizes to a few blocks, and let spares fit again.
  const auto rounded = std::bit_ceil(static_cast<std::size_t>(std::max(bytes, smallest_block)));
  const OutsideCapture outside{device.api()};
  const Block block = take(device, static_cast<Index>(rounded));
  // Nothing then tells when the last replay has run, so the block is never used again.
  if (!device.graphs_share_user_objects()) return block;

  auto loan = std::make_unique<Loan>(Loan{this, block});
  void* object = nullptr;
  device.api().create_user_object(&object, loan.get(), take_back, 1, no_destructor_sync);
  [[maybe_unused]] const Loan* const owned_by_object = loan.release();
  device.api().give_to_graph(graph, object, 1, move_reference);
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

void GraphMemory::take_back(void* loan) {
  const std::unique_ptr<Loan> ended{static_cast<Loan*>(loan)};
  const std::scoped_lock lock{ended->lender->mutex_};
  ended->lender->spares_.push_back(ended->block);
}

}  // namespace headrace::driver
