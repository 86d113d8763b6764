#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "gpu/driver/device_memory.hpp"

namespace headrace::driver {

/// Holds something until a graph and every copy of it are destroyed. Its deleter must not call the
/// driver. The device must be current.
void give_to_graph(ModuleDevice& device, void* graph, std::shared_ptr<void> held);

/// Scratch for captured launches. A graph may be replayed at any time, on any stream, and after its
/// queue is gone, so it holds its blocks alone until it and every copy of it are destroyed.
///
/// The callback that reports this may not call the driver, so a block is then kept for later
/// graphs, and not freed.
class GraphMemory {
 public:
  using Block = DeviceMemory::Block;

  /// At least `bytes`, for as long as `graph` lives. The device must be current.
  Block lend(ModuleDevice& device, void* graph, Index bytes);

 private:
  Block take(ModuleDevice& device, Index bytes);

  std::mutex mutex_;
  std::vector<Block> spares_;
};

}  // namespace headrace::driver
