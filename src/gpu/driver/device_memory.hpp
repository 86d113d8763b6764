#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include "headrace/type.hpp"

namespace headrace::driver {

class ModuleDevice;

/// Allocates and frees a CUDA or HIP device's memory. The device must be current to allocate.
///
/// cuMemFree and hipFree wait for every stream, which keeps memory safe for work in flight, other
/// libraries' too. So that a release need not wait, its block is set aside. Such blocks are freed
/// together when they pass a 32nd of the device's memory, or when an allocation finds no room.
class DeviceMemory {
 public:
  struct Block {
    void* memory = nullptr;
    Index bytes = 0;
    std::uint64_t epoch = 0;
  };

  DeviceMemory(ModuleDevice& device, Index device_bytes)
      : device_{&device}, most_released_bytes_{device_bytes / 32} {}

  Block allocate(Index bytes);
  void release(const Block& block);

  /// False if there were none.
  bool free_released_blocks();

 private:
  ModuleDevice* device_;
  Index most_released_bytes_;
  std::mutex mutex_;
  std::vector<Block> released_;
  Index released_bytes_ = 0;
};

}  // namespace headrace::driver
