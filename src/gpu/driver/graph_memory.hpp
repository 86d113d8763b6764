#pragma once

#include <mutex>
#include <vector>

#include "gpu/driver/device_memory.hpp"

namespace headrace::driver {

/// Scratch for captured launches. A graph may be replayed at any time, on any stream, and after its
/// queue is gone, so it holds its blocks alone until it and every copy of it are destroyed.
///
/// The driver may not be called from the notice of that, so a block is then kept for later graphs.
class GraphMemory {
 public:
  using Block = DeviceMemory::Block;

  /// At least `bytes`, for as long as `graph` lives. The device must be current.
  Block lend(ModuleDevice& device, void* graph, Index bytes);

 private:
  struct Loan {
    GraphMemory* lender;
    Block block;
  };

  Block take(ModuleDevice& device, Index bytes);
  static void take_back(void* loan);

  std::mutex mutex_;
  std::vector<Block> spares_;
};

}  // namespace headrace::driver
