#include "cpu/host_limits.hpp"

#include <algorithm>
#include <fstream>

#include "core/index_math.hpp"

namespace headrace::cpu {
namespace {

/// Applies one group's limits. Where it has none, a file is missing or says "max" or -1.
void apply_group(const std::string& folder, HostLimits& limits) {
  Index quota = 0;
  Index period = 0;
  if (!(std::ifstream{folder + "/cpu.max"} >> quota >> period)) {
    std::ifstream{folder + "/cpu.cfs_quota_us"} >> quota;
    std::ifstream{folder + "/cpu.cfs_period_us"} >> period;
  }
  if (quota > 0 && period > 0) {
    limits.cores =
        static_cast<int>(std::min<Index>(limits.cores, detail::divide_up(quota, period)));
  }
  for (const char* const file : {"/memory.max", "/memory.limit_in_bytes"}) {
    if (Index bytes = 0; std::ifstream{folder + file} >> bytes && bytes > 0)
      limits.memory_bytes = std::min(limits.memory_bytes, bytes);
  }
}

}  // namespace

HostLimits host_limits(const std::string& root) {
  HostLimits limits;
  const std::string mounts = root + "/sys/fs/cgroup/";
  std::ifstream groups{root + "/proc/self/cgroup"};
  // A line is number:controllers:path. Version 2 names no controllers, and has no folder for them.
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    const std::string listed = ',' + controllers + ',';
    const auto has = [&](const char* name) { return listed.find(name) != std::string::npos; };
    if (!controllers.empty() && !has(",cpu,") && !has(",memory,")) continue;
    const std::string mount = mounts + (has(",cpu,") ? "cpu" : controllers);
    // Every ancestor's limits hold too. A container may see only its own group, at the top.
    for (std::size_t end = path.size(); end != std::string::npos; end = path.rfind('/')) {
      path.resize(end);
      apply_group(mount + path, limits);
    }
  }
  return limits;
}

}  // namespace headrace::cpu
