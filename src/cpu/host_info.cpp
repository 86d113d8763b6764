#include "cpu/host_info.hpp"

#include <fmt/core.h>
#include <hwy/highway.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "core/type.hpp"
#include "cpu/host_limits.hpp"
#include "cpu/threads.hpp"

namespace headrace::cpu {
namespace {

/// The first value of a field of /proc/cpuinfo, or an empty string.
std::string cpuinfo_field(std::string_view field) {
  std::ifstream file{"/proc/cpuinfo"};
  for (std::string line; std::getline(file, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with(field) && colon != std::string::npos) return line.substr(colon + 2);
  }
  return {};
}

/// In a container, going past the control group's limit kills the process.
Index usable_memory() {
  const Index physical = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return std::min(physical, host_limits().memory_bytes);
}

}  // namespace

DeviceInfo describe_host() {
  DeviceInfo info;
  info.id = "cpu";
  info.name = cpuinfo_field("model name");
  if (info.name.empty()) info.name = "CPU";
  info.vendor = cpuinfo_field("vendor_id");
  info.driver = fmt::format("Highway {}.{}.{}", HWY_MAJOR, HWY_MINOR, HWY_PATCH);
  info.architecture = hwy::TargetName(hwy::SupportedAndGeneratedTargets().front());
  info.memory_bytes = info.max_allocation_bytes = usable_memory();
  info.clock_mhz = std::strtol(cpuinfo_field("cpu MHz").c_str(), nullptr, 10);
  info.compute_units = configured_threads();
  for (const int level : {_SC_LEVEL1_DCACHE_SIZE, _SC_LEVEL2_CACHE_SIZE, _SC_LEVEL3_CACHE_SIZE}) {
    if (const Index bytes = sysconf(level); bytes > 0) info.cache_bytes.push_back(bytes);
  }
  info.types = detail::device_types(true);
  return info;
}

}  // namespace headrace::cpu
