#pragma once

// Intel's extension for unified shared memory, on which SYCL's pointers rest.

#include <bit>
#include <cstdint>

#include "gpu/driver/opencl/api.hpp"

namespace headrace::driver {

struct Usm {
  explicit Usm(cl_device_id device) {
    if (!has_extension(device, "cl_intel_unified_shared_memory")) {
      detail::fail(Error::Kind::unsupported, "{} has no cl_intel_unified_shared_memory",
                   query_text(opencl().clGetDeviceInfo, device, CL_DEVICE_NAME));
    }
    auto* const platform =
        query_value<cl_platform_id>(opencl().clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
    const auto bind = [&]<class Function>(Function& function, const char* name) {
      function = reinterpret_cast<Function>(
          opencl().clGetExtensionFunctionAddressForPlatform(platform, name));
      if (!function) detail::fail(Error::Kind::driver, "the OpenCL driver has no {}", name);
    };
    bind(describe, "clGetMemAllocInfoINTEL");
    bind(set_argument, "clSetKernelArgMemPointerINTEL");
    bind(copy, "clEnqueueMemcpyINTEL");
  }

  /// An allocation's handle is the address of its second byte: no cl_mem is odd.
  static void* handle_of(void* base) { return static_cast<std::byte*>(base) + 1; }

  /// Null for a cl_mem.
  static std::byte* base_of(void* handle) {
    return (std::bit_cast<std::uintptr_t>(handle) & 1) != 0 ? static_cast<std::byte*>(handle) - 1
                                                            : nullptr;
  }

  decltype(&::clGetMemAllocInfoINTEL) describe = nullptr;
  decltype(&::clSetKernelArgMemPointerINTEL) set_argument = nullptr;
  decltype(&::clEnqueueMemcpyINTEL) copy = nullptr;
};

}  // namespace headrace::driver
