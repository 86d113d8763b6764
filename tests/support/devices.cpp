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
    dialect.lanes = 64;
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

void OnDevice::SetUp() {
  for (const Backend backend : gpu_backends) {
    if (GetParam() == name_of(backend)) LEAVE_WITHOUT(GetParam(), why_absent(backend));
  }
  queue_.emplace(devices().at(GetParam()));
}

}  // namespace headrace::testing
