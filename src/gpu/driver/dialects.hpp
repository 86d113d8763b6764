#pragma once

#include "gpu/driver/driver.hpp"

namespace headrace::driver {

inline constexpr Dialect cuda_dialect{.language = "dialect/cuda.h",
                                      .instructions = "dialect/nvidia.h",
                                      .warp_size = 32,
                                      .shuffles = true,
                                      .groups_can_wait = true,
                                      .hints = gpu::CacheHints::nvidia,
                                      .max_threads = 0};

constexpr Dialect hip_dialect(int wavefront) {
  return {.language = "dialect/cuda.h",
          .instructions = "dialect/amd.h",
          .warp_size = wavefront,
          .shuffles = true,
          .groups_can_wait = true,
          .hints = gpu::CacheHints::amd};
}

// NVIDIA's OpenCL lists no sub-group extension, but takes inline PTX.
constexpr Dialect nvidia_opencl_dialect(int major_capability) {
  return {.language = "dialect/opencl.h",
          .instructions = "dialect/nvidia.h",
          .warp_size = 32,
          .shuffles = true,
          .groups_can_wait = true,
          .nvidia_architecture = major_capability * 100,
          .hints = gpu::CacheHints::nvidia};
}

constexpr Dialect sub_group_opencl_dialect(int width) {
  return {"dialect/opencl.h", "dialect/portable.h", width, true, true};
}

constexpr Dialect plain_opencl_dialect(int warp_size) {
  return {"dialect/opencl.h", "dialect/portable.h", warp_size, false};
}

constexpr Dialect amd_opencl_dialect(int wavefront) {
  Dialect dialect = plain_opencl_dialect(wavefront);
  dialect.hints = gpu::CacheHints::amd;
  return dialect;
}

}  // namespace headrace::driver
