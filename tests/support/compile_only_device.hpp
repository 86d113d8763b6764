#pragma once

#include <functional>
#include <memory>
#include <string>

#include "gpu/device.hpp"

namespace headrace::testing {

/// What a device with no hardware was asked to do.
struct DriverLog {
  int compiles = 0;
  int loads = 0;
  int allocations = 0;
  int waits = 0;
  int launches = 0;
  Index groups = 0;
  bool is_out_of_memory = false;
};

using Compile = std::function<std::string(const std::string& source)>;

/// A GPU of the size of a large card that compiles with `compile`, and runs nothing.
std::unique_ptr<gpu::GpuDevice> compile_only_device(const driver::Dialect& dialect, Compile compile,
                                                    const gpu::DiskCache& cache, DriverLog& log);

}  // namespace headrace::testing
