#include <algorithm>
#include <limits>

#include "core/type.hpp"
#include "gpu/driver/dialects.hpp"
#include "gpu/driver/opencl/api.hpp"

namespace headrace::driver {
namespace {

template <class T>
Index number(cl_device_id device, cl_device_info name) {
  return static_cast<Index>(query_value<T>(opencl().clGetDeviceInfo, device, name));
}

std::string text(cl_device_id device, cl_device_info name) {
  return query_text(opencl().clGetDeviceInfo, device, name);
}

bool is_nvidia(cl_device_id device) {
  return has_extension(device, "cl_nv_device_attribute_query");
}

/// A sub-group width that kernels can ask for and shuffle in, or 0.
int shuffle_width(cl_device_id device) {
  const bool shuffles = has_extension(device, "cl_khr_subgroup_shuffle") ||
                        has_extension(device, "cl_intel_subgroups");
  if (!shuffles || !has_extension(device, "cl_intel_required_subgroup_size")) return 0;
  const auto widths =
      query_list<std::size_t>(opencl().clGetDeviceInfo, device, CL_DEVICE_SUB_GROUP_SIZES_INTEL);
  return std::ranges::find(widths, 32) != widths.end() ? 32 : 0;
}

Dialect dialect_of(cl_device_id device) {
  if (is_nvidia(device)) {
    return nvidia_opencl_dialect(
        static_cast<int>(number<cl_uint>(device, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV)));
  }
  if (const int width = shuffle_width(device)) return sub_group_opencl_dialect(width);
  const bool is_amd = has_extension(device, "cl_amd_device_attribute_query") &&
                      (number<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0;
  if (!is_amd) return plain_opencl_dialect(32);
  const auto warp_size = static_cast<int>(number<cl_uint>(device, CL_DEVICE_WAVEFRONT_WIDTH_AMD));
  // The drivers that compile with Clang name a device by its architecture.
  return text(device, CL_DEVICE_NAME).starts_with("gfx") ? amd_opencl_dialect(warp_size)
                                                         : plain_opencl_dialect(warp_size);
}

}  // namespace

bool has_extension(cl_device_id device, const std::string& extension) {
  const std::string listed = fmt::format(" {} ", text(device, CL_DEVICE_EXTENSIONS));
  return listed.find(fmt::format(" {} ", extension)) != std::string::npos;
}

Dialect choose_opencl_dialect(cl_device_id device) {
  Dialect dialect = dialect_of(device);
  dialect.max_parameter_bytes = number<std::size_t>(device, CL_DEVICE_MAX_PARAMETER_SIZE);
  return dialect;
}

DeviceInfo describe_opencl_device(cl_device_id device) {
  DeviceInfo info;
  info.name = text(device, CL_DEVICE_NAME);
  info.vendor = text(device, CL_DEVICE_VENDOR);
  info.backend = Backend::opencl;
  info.is_gpu = (number<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0;
  info.driver = text(device, CL_DEVICE_VERSION) + ", " + text(device, CL_DRIVER_VERSION);
  info.architecture = text(device, CL_DEVICE_OPENCL_C_VERSION);
  if (is_nvidia(device)) {
    info.compute_capability = {
        static_cast<int>(number<cl_uint>(device, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV)),
        static_cast<int>(number<cl_uint>(device, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV))};
    info.architecture = fmt::format("sm_{}", fmt::join(info.compute_capability, ""));
  }
  info.memory_bytes = number<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE);
  info.max_allocation_bytes = number<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  info.clock_mhz = number<cl_uint>(device, CL_DEVICE_MAX_CLOCK_FREQUENCY);
  info.compute_units = number<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS);
  // OpenCL states no limit; this one is the kernels'.
  info.max_grid_size = std::numeric_limits<int>::max();
  info.max_group_size = number<std::size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  info.shared_memory_bytes = number<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE);
  info.warp_width = choose_opencl_dialect(device).warp_size;
  if (const Index cache = number<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE)) {
    info.cache_bytes = {cache};
  }
  info.types = detail::device_types(has_extension(device, "cl_khr_fp64"));
  return info;
}

}  // namespace headrace::driver
