#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "commands.hpp"
#include "common/json.hpp"
#include "common/text.hpp"
#include "headrace/headrace.hpp"

namespace headrace::cli {
namespace {

/// Rates are in GB/s.
struct Bandwidth {
  struct WorkingSet {
    Index bytes;
    double read;
  };

  Index bytes;  ///< of the next three
  double read;
  double fill;
  double copy;
  std::vector<WorkingSet> working_sets;  ///< doubling from 16 KiB, each read over and over
};

Bandwidth measure_bandwidth(Device device) {
  const Index bytes = std::min(Index{1} << 30, device.info().max_allocation_bytes / 4);
  const Queue queue{device};
  Timer cold{queue};
  const auto rate = [&](Traffic traffic, Index moved) {
    return static_cast<double>(moved) / cold.seconds(cold.roof(traffic, moved)) / 1e9;
  };
  Bandwidth bandwidth{bytes,
                      rate(Traffic::read, bytes),
                      rate(Traffic::fill, bytes),
                      rate(Traffic::copy, 2 * bytes),
                      {}};
  // Enough that a GPU's L1 takes far longer over it than a launch does.
  const Index traffic = device.info().is_gpu ? Index{8} << 30 : Index{256} << 20;
  Timer warm{queue, {.samples = 1, .warmups = 0, .warm = true}};
  for (Index set = 16 << 10; set <= bytes; set *= 2) {
    const Index passes = std::max<Index>(traffic / set, 1);
    const double seconds = std::ranges::min(warm.compare(std::vector(4, warm.reread(set, passes))));
    bandwidth.working_sets.push_back({set, static_cast<double>(set * passes) / seconds / 1e9});
  }
  return bandwidth;
}

std::string size_text(Index bytes) { return binary_size(static_cast<double>(bytes)); }

std::vector<std::string_view> type_names(const DeviceInfo& info) {
  std::vector<std::string_view> names(info.types.size());
  std::ranges::transform(info.types, names.begin(), [](Type type) { return name_of(type); });
  return names;
}

std::string_view or_nothing(std::string_view effect) {
  return effect.empty() ? "no effect" : effect;
}

Json policies_json(Device device) {
  Json json;
  for (const CachePolicy policy : cache_policies) {
    const auto [loads, stores] = effect_of(policy, device);
    json[std::string{name_of(policy)}] = {{"loads", null_unless(!loads.empty(), loads)},
                                          {"stores", null_unless(!stores.empty(), stores)}};
  }
  return json;
}

Json to_json(Device device, const std::optional<Bandwidth>& bandwidth) {
  const DeviceInfo& info = device.info();
  const TuningStatus tuning = tuning_status(device);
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
            {"types", type_names(info)},
            {"vendor", info.vendor},
            {"cache_policies", policies_json(device)},
            {"tuning_files", tuning.files},
            {"tuning_ignored", tuning.ignored}};
  if (bandwidth) {
    json["measured_bytes"] = bandwidth->bytes;
    json["read_gb_per_s"] = bandwidth->read;
    json["fill_gb_per_s"] = bandwidth->fill;
    json["copy_gb_per_s"] = bandwidth->copy;
    for (const auto [bytes, read] : bandwidth->working_sets)
      json["working_sets"].push_back({{"bytes", bytes}, {"read_gb_per_s", read}});
  }
  return json;
}

void line(std::string_view label, const std::string& text) {
  fmt::print("  {:<14}{}\n", label, text);
}

void print_policies(Device device) {
  for (const CachePolicy policy : cache_policies) {
    const auto [loads, stores] = effect_of(policy, device);
    const std::string effect =
        loads.empty() && stores.empty()
            ? "does nothing on this device"
            : fmt::format("loads: {}; stores: {}", or_nothing(loads), or_nothing(stores));
    line(policy == cache_policies[0] ? "cache policy" : "",
         fmt::format("{:<14} {}", name_of(policy), effect));
  }
}

void print_tuning(Device device) {
  const TuningStatus tuning = tuning_status(device);
  if (tuning.files.empty()) line("tuning", "built-in");
  for (const std::string& file : tuning.files) line("tuning", file);
  for (const std::string& cause : tuning.ignored) line("ignored", cause);
}

void draw_working_sets(const std::vector<Bandwidth::WorkingSet>& sets) {
  constexpr double longest_bar = 50;
  double fastest = 0;
  for (const auto& set : sets) fastest = std::max(fastest, set.read);
  for (const auto [bytes, read] : sets) {
    const auto length = static_cast<std::size_t>(std::ceil(longest_bar * read / fastest));
    line(bytes == sets[0].bytes ? "working set" : "",
         fmt::format("{:>7} {:>8.1f} GB/s  {}", size_text(bytes), read, std::string(length, '#')));
  }
}

void print(Device device, const std::optional<Bandwidth>& bandwidth) {
  const DeviceInfo& info = device.info();
  fmt::print("{}  {}\n", info.id, info.name);
  line("driver", info.driver);
  line("architecture", info.architecture);
  if (info.compute_capability[0] > 0) {
    line("capability", fmt::format("{}", fmt::join(info.compute_capability, ".")));
  }
  line("memory", fmt::format("{}, at most {} in one allocation", size_text(info.memory_bytes),
                             size_text(info.max_allocation_bytes)));
  line("compute", fmt::format("{} {} at {} MHz", info.compute_units,
                              info.backend == Backend::cpu ? "threads" : "units", info.clock_mhz));
  if (info.backend != Backend::cpu) {
    line("grid", fmt::format("{} groups of {} threads, warp width {}", info.max_grid_size,
                             info.max_group_size, info.warp_width));
    line("shared memory", size_text(info.shared_memory_bytes));
  }
  std::vector<std::string> caches(info.cache_bytes.size());
  std::ranges::transform(info.cache_bytes, caches.begin(), size_text);
  line("caches", caches.empty() ? "none reported" : fmt::format("{}", fmt::join(caches, ", ")));
  line("types", fmt::format("{}", fmt::join(type_names(info), " ")));
  print_policies(device);
  print_tuning(device);
  if (bandwidth) {
    line("bandwidth",
         fmt::format("read {:.1f}, fill {:.1f}, copy {:.1f} GB/s on {}", bandwidth->read,
                     bandwidth->fill, bandwidth->copy, size_text(bandwidth->bytes)));
    draw_working_sets(bandwidth->working_sets);
  }
}

}  // namespace

void list_devices(const DevicesOptions& options) {
  const bool as_json = options.format == "json";
  Json json{{"devices", Json::array()}, {"absent", Json::object()}};
  for (const Device device : Device::all()) {
    const auto bandwidth =
        options.measure ? std::optional{measure_bandwidth(device)} : std::nullopt;
    json["devices"].push_back(to_json(device, bandwidth));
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
