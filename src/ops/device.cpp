#include "headrace/device.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <optional>

#include "core/environment.hpp"
#include "core/fail.hpp"
#include "cpu/device.hpp"
#include "gpu/device.hpp"
#include "ops/device.hpp"
#include "problems/backend.hpp"

namespace headrace {
namespace {

using detail::fail;

constexpr std::array backends_by_preference{Backend::cuda, Backend::hip, Backend::opencl,
                                            Backend::cpu};

struct Discovery {
  std::once_flag once;
  std::optional<int> begun_in;  // the generation of the process
  std::vector<std::unique_ptr<detail::DeviceImpl>> devices;
  std::string why_absent;
};

/// Each back end is looked for once, and only when asked for: loading a driver is slow.
const Discovery& discover(Backend backend) {
  // Never destroyed: a driver may be gone before static destructors run.
  static auto& discoveries = *new std::array<Discovery, backends_by_preference.size()>;
  Discovery& found = discoveries.at(static_cast<std::size_t>(backend));
  std::call_once(found.once, [&] {
    try {
      if (backend == Backend::cpu) {
        found.devices.push_back(cpu::make_device());
      } else {
        // In a child, call_once starts again what another thread of the parent had begun.
        const int generation = detail::Forks::generation();
        if (found.begun_in.value_or(generation) != generation)
          gpu::refuse_forked_child(name_of(backend));
        found.begun_in = generation;
        found.devices = gpu::find_devices(backend);
      }
    } catch (const Error& error) {
      found.why_absent = error.what();
    }
  });
  return found;
}

}  // namespace

std::string_view name_of(Backend backend) {
  switch (backend) {
    case Backend::cpu: return "cpu";
    case Backend::cuda: return "cuda";
    case Backend::hip: return "hip";
    case Backend::opencl: return "opencl";
  }
  detail::reject("name_of", "backend = {} is not a Backend", static_cast<int>(backend));
}

std::vector<Device> ops::devices_of(Backend backend) {
  std::vector<Device> devices;
  for (const auto& device : discover(backend).devices) devices.emplace_back(*device);
  return devices;
}

std::string why_absent(Backend backend) { return discover(backend).why_absent; }

Device Device::open(std::string_view id) {
  const std::string_view backend_name = id.substr(0, id.find(':'));
  const auto* backend = std::ranges::find(backends_by_preference, backend_name,
                                          [](Backend candidate) { return name_of(candidate); });
  if (backend == backends_by_preference.end()) {
    fail(Error::Kind::invalid_argument,
         "device '{}' is not known: name cpu, cuda:N, hip:N or opencl:N", id);
  }
  const Discovery& found = discover(*backend);
  if (found.devices.empty()) {
    fail(Error::Kind::unavailable, "device '{}' is not available: {}", id, found.why_absent);
  }
  if (id == backend_name || id == "cpu:0") return Device{*found.devices.front()};
  std::vector<std::string> ids;
  for (const auto& device : found.devices) {
    if (device->info().id == id) return Device{*device};
    ids.push_back(device->info().id);
  }
  fail(Error::Kind::unavailable, "device '{}' does not exist: this machine has {}", id,
       fmt::join(ids, ", "));
}

Device Device::preferred() {
  if (const std::string id = detail::environment_variable("HEADRACE_DEVICE"); !id.empty()) {
    try {
      return open(id);
    } catch (const Error& error) {
      fail(error.kind(), "HEADRACE_DEVICE: {}", error.what());
    }
  }
  for (const Backend backend : backends_by_preference) {
    for (const auto& device : discover(backend).devices) {
      if (device->info().is_gpu) return Device{*device};
    }
  }
  return open("cpu");
}

std::vector<Device> Device::all() {
  std::vector<Device> devices;
  for (const Backend backend : backends_by_preference) {
    std::ranges::copy(ops::devices_of(backend), std::back_inserter(devices));
  }
  return devices;
}

const DeviceInfo& Device::info() const { return impl_->info(); }

bool Device::supports(Type type) const {
  return std::ranges::find(info().types, type) != info().types.end();
}

}  // namespace headrace
