#include "devices.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <optional>

#include "headrace/headrace.hpp"
#include "json.hpp"

namespace headrace::cli {
namespace {

/// In GB/s, over `bytes` of traffic.
struct Bandwidth {
  Index bytes;
  double read;
  double fill;
  double copy;
};

Bandwidth measure(Device device) {
  const Index bytes = std::min(Index{1} << 30, device.info().max_allocation_bytes / 4);
  Timer timer{Queue{device}};
  const auto rate = [&](Traffic traffic, Index moved) {
    return static_cast<double>(moved) / timer.seconds(timer.roof(traffic, moved)) / 1e9;
  };
  return {bytes, rate(Traffic::read, bytes), rate(Traffic::fill, bytes),
          rate(Traffic::copy, 2 * bytes)};
}

std::vector<std::string_view> type_names(const DeviceInfo& info) {
  std::vector<std::string_view> names(info.types.size());
  std::ranges::transform(info.types, names.begin(), [](Type type) { return name_of(type); });
  return names;
}

std::string binary_size(Index bytes) {
  const auto value = static_cast<double>(bytes);
  if (value >= 0x1p30) return fmt::format("{:.4g} GiB", value / 0x1p30);
  if (value >= 0x1p20) return fmt::format("{:.4g} MiB", value / 0x1p20);
  return fmt::format("{:.4g} KiB", value / 0x1p10);
}

Json to_json(const DeviceInfo& info, const std::optional<Bandwidth>& bandwidth) {
  Json json{{"id", info.id},
            {"name", info.name},
            {"backend", name_of(info.backend)},
            {"is_gpu", info.is_gpu},
            {"driver", info.driver},
            {"architecture", info.architecture},
            {"compute_capability", info.compute_capability},
            {"memory_bytes", info.memory_bytes},
            {"max_allocation_bytes", info.max_allocation_bytes},
            {"clock_mhz", info.clock_mhz},
            {"compute_units", info.compute_units},
            {"max_grid_size", info.max_grid_size},
            {"max_group_size", info.max_group_size},
            {"shared_memory_bytes", info.shared_memory_bytes},
            {"warp_width", info.warp_width},
            {"cache_bytes", info.cache_bytes},
            {"types", type_names(info)}};
  if (bandwidth) {
    json["measured_bytes"] = bandwidth->bytes;
    json["read_gb_per_s"] = bandwidth->read;
    json["fill_gb_per_s"] = bandwidth->fill;
    json["copy_gb_per_s"] = bandwidth->copy;
  }
  return json;
}

void print(Device device, const std::optional<Bandwidth>& bandwidth) {
  const DeviceInfo& info = device.info();
  const auto line = [](std::string_view label, const std::string& text) {
    fmt::print("  {:<14}{}\n", label, text);
  };
  fmt::print("{}  {}\n", info.id, info.name);
  line("driver", info.driver);
  line("architecture", info.architecture);
  if (info.compute_capability[0] > 0) {
    line("capability", fmt::format("{}", fmt::join(info.compute_capability, ".")));
  }
  line("memory", fmt::format("{}, at most {} in one allocation", binary_size(info.memory_bytes),
                             binary_size(info.max_allocation_bytes)));
  line("compute", fmt::format("{} {} at {} MHz", info.compute_units,
                              info.backend == Backend::cpu ? "threads" : "units", info.clock_mhz));
  if (info.backend != Backend::cpu) {
    line("grid", fmt::format("{} groups of {} threads, warp width {}", info.max_grid_size,
                             info.max_group_size, info.warp_width));
    line("shared memory", binary_size(info.shared_memory_bytes));
  }
  std::vector<std::string> caches(info.cache_bytes.size());
  std::ranges::transform(info.cache_bytes, caches.begin(), binary_size);
  line("caches", caches.empty() ? "none reported" : fmt::format("{}", fmt::join(caches, ", ")));
  line("types", fmt::format("{}", fmt::join(type_names(info), " ")));
  if (bandwidth) {
    line("bandwidth",
         fmt::format("read {:.1f}, fill {:.1f}, copy {:.1f} GB/s on {}", bandwidth->read,
                     bandwidth->fill, bandwidth->copy, binary_size(bandwidth->bytes)));
  }
}

}  // namespace

void list_devices(const DevicesOptions& options) {
  const bool as_json = options.format == "json";
  Json json{{"devices", Json::array()}, {"absent", Json::object()}};
  for (const Device device : Device::all()) {
    const auto bandwidth = options.measure ? std::optional{measure(device)} : std::nullopt;
    json["devices"].push_back(to_json(device.info(), bandwidth));
    if (!as_json) print(device, bandwidth);
  }
  for (const Backend backend : {Backend::cuda, Backend::hip, Backend::opencl}) {
    const std::string reason = why_absent(backend);
    if (reason.empty()) continue;
    json["absent"][std::string{name_of(backend)}] = reason;
    if (!as_json) fmt::print("{}  absent: {}\n", name_of(backend), reason);
  }
  if (as_json) fmt::print("{}\n", to_line(json));
}

}  // namespace headrace::cli
