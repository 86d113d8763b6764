#pragma once

#include "gpu/driver/driver.hpp"

namespace headrace::driver {

inline constexpr Dialect cuda_dialect{"dialect/cuda.h", "dialect/nvidia.h", 32, true};

constexpr Dialect hip_dialect(int wavefront) {
  return {"dialect/cuda.h", "dialect/amd.h", wavefront, true};
}

// NVIDIA's OpenCL lists no sub-group extension, but takes inline PTX.
inline constexpr Dialect nvidia_opencl_dialect{"dialect/opencl.h", "dialect/nvidia.h", 32, true};

constexpr Dialect sub_group_opencl_dialect(int width) {
  return {"dialect/opencl.h", "dialect/portable.h", width, true, true};
}

constexpr Dialect plain_opencl_dialect(int lanes) {
  return {"dialect/opencl.h", "dialect/portable.h", lanes, false};
}

}  // namespace headrace::driver
