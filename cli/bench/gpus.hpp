#pragma once

#include <vector>

#include "headrace/device.hpp"

namespace headrace::cli {

/// The GPUs that `--device 0`, `--device 1` ... name: those of the first back end that has any, so
/// that a card with two back ends is counted once.
inline std::vector<Device> numbered_gpus() {
  std::vector<Device> gpus;
  for (const Device device : Device::all()) {
    const bool same_backend = gpus.empty() || gpus[0].info().backend == device.info().backend;
    if (device.info().is_gpu && same_backend) gpus.push_back(device);
  }
  return gpus;
}

}  // namespace headrace::cli
