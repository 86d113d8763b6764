#include "support/devices.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/environment.hpp"
#include "gpu/device.hpp"

namespace headrace::testing {
namespace {

constexpr std::array gpu_backends{Backend::cuda, Backend::hip, Backend::opencl};

std::string label_of(const DeviceInfo& info) {
  std::string label = info.id;
  std::ranges::replace(label, ':', '_');
  return label;
}

std::map<std::string, Device> find_devices() {
  std::map<std::string, Device> devices;
  for (const Device device : Device::all()) devices.emplace(label_of(device.info()), device);
  if (!why_absent(Backend::opencl).empty()) return devices;
  for (auto& driver : driver::find_opencl_devices()) {
    driver::Dialect dialect = driver->dialect();
    if (driver->info().is_gpu && dialect.shuffles) continue;
    dialect.warp_size = 64;
    // PoCL runs each group to its end on a thread, so it can try the chained solve.
    dialect.groups_can_wait = driver->info().driver.find("PoCL") != std::string::npos;
    auto* wide = new gpu::GpuDevice{std::move(driver), dialect,
                                    gpu::DiskCache{gpu::DiskCache::default_folder()}};
    devices.emplace(label_of(wide->info()) + "_wave64", Device{*wide});
  }
  return devices;
}

const std::map<std::string, Device>& devices() {
  static const auto& found = *new auto{find_devices()};
  return found;
}

}  // namespace

bool is_required(const std::string& need) {
  const std::string listed =
      fmt::format(",{},", detail::environment_variable("HEADRACE_TEST_REQUIRE"));
  return listed.find(fmt::format(",{},", need)) != std::string::npos;
}

std::vector<std::string> device_labels() {
  std::vector<std::string> labels;
  for (const auto& [label, device] : devices()) labels.push_back(label);
  for (const Backend backend : gpu_backends) {
    if (!why_absent(backend).empty()) labels.emplace_back(name_of(backend));
  }
  return labels;
}

Coverage OnDevice::coverage() {
  const bool has_f64 = queue().device().supports(Type::f64);
  if (info().backend != Backend::opencl || (info().is_gpu && info().compute_capability[0] > 0)) {
    return {{Type::f32, Type::f64, Type::c32, Type::c64},
            {0, 0, 1, 2, 5},
            info().backend != Backend::opencl};
  }
  if (GetParam().ends_with("wave64")) return {{Type::c32}, {1}, false};
  return {{Type::f32, has_f64 ? Type::c64 : Type::c32}, {0, 2}, false};
}

void OnDevice::SetUp() {
  for (const Backend backend : gpu_backends) {
    if (GetParam() == name_of(backend)) LEAVE_WITHOUT(GetParam(), why_absent(backend));
  }
  queue_.emplace(devices().at(GetParam()));
}

}  // namespace headrace::testing
