#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "gpu/driver/driver.hpp"

namespace headrace::driver {

class ModuleDevice;

/// cuBLAS or hipBLAS, for one device's large products. It is opened by the first of those.
class VendorBlas {
 public:
  explicit VendorBlas(ModuleDevice& device) : device_{&device} {}

  /// Gives false if the library is not installed, cannot run on the device, or lacks such a
  /// product.
  bool multiply(void* stream, const detail::Gemm& gemm, const Scratch& scratch);

 private:
  struct Library;

  /// Null if the library cannot start.
  void* handle_for(void* stream);

  ModuleDevice* device_;
  std::mutex mutex_;
  bool was_sought_ = false;
  std::shared_ptr<const Library> library_;
  // They are never destroyed: that waits for the device, and is unsafe after a reset or at exit.
  std::map<std::uint64_t, void*> handles_;
};

}  // namespace headrace::driver
