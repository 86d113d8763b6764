#include <fmt/ranges.h>

#include <algorithm>

#include "bench/harness.hpp"
#include "common/above_roof.hpp"
#include "common/device_flag.hpp"
#include "common/json.hpp"
#include "common/text.hpp"
#include "headrace/cache_policy.hpp"

namespace headrace::cli {
namespace {

Json fields_of(const BenchOptions& options, Device device, const Case& chosen, const Row& row) {
  Json fields = chosen.problem_fields(device);
  fields["warm"] = options.timer.warm;
  fields["bytes"] = chosen.bytes();
  fields["us"] = row.seconds * 1e6;
  fields["gb_per_s"] = chosen.gb_per_s(row.seconds);
  fields["roof_us"] = row.roof_seconds * 1e6;
  fields["roof_fraction"] = row.roof_seconds / row.seconds;
  chosen.add_result_fields(options, row, fields);
  fields["device_name"] = device.info().name;
  fields["cache"] = name_of(row.policy);
  if (row.over_default) {
    fields["cache_speedup"] = row.over_default->speedup();
    fields["cache_noise"] = row.over_default->noise();
    fields["cache_verdict"] = row.over_default->verdict();
  }
  return fields;
}

/// No cell can be taken for a spreadsheet's formula: a user's own text has been parsed, and so
/// starts with a name, a number, a space or a comment.
void print_csv(const Json& fields, bool is_first, bool quotes_all_text) {
  std::vector<std::string> names;
  std::vector<std::string> cells;
  for (const auto& [name, value] : fields.items()) {
    names.push_back(name);
    std::string text = value.is_string() ? value.get<std::string>() : value.dump();
    if (!value.is_string() && text == "null") text.clear();
    if (value.is_string() && (quotes_all_text || text.find_first_of(",\"\r\n") != npos)) {
      text = fmt::format("\"{}\"", fmt::join(split(text, '"'), "\"\""));
    }
    cells.push_back(text);
  }
  if (is_first) fmt::print("{}\n", fmt::join(names, ","));
  fmt::print("{}\n", fmt::join(cells, ","));
}

std::vector<Column> columns_of(const BenchOptions& options, Device device, const Case& chosen,
                               const Row& row) {
  std::vector<Column> columns = chosen.problem_columns();
  if (options.parallel_devices > 0)
    columns.insert(columns.begin(), {"device", -9, device.info().id});
  const double share = row.roof_seconds / row.seconds;
  columns.push_back({"us", 11, fmt::format("{:.1f}", row.seconds * 1e6)});
  columns.push_back({"GB/s", 9, fmt::format("{:.1f}", chosen.gb_per_s(row.seconds))});
  columns.push_back({"roof", 6, fmt::format("{:.2f}", share)});
  std::ranges::copy(chosen.result_columns(options, row), std::back_inserter(columns));

  const CacheEffect effect = effect_of(row.policy, device);
  const char* idle = effect.loads.empty() && effect.stores.empty() ? " (does nothing here)" : "";
  const std::string policy = fmt::format(" {}", name_of(row.policy));
  if (const auto& gain = row.over_default) {
    columns.push_back({" cache", -14, policy});
    columns.push_back({"over default", 12, fmt::format("{:.3f}x", gain->speedup())});
    columns.push_back({"noise", 6, fmt::format("{:.1f}%", 100 * gain->noise())});
    columns.push_back({"", 0, fmt::format(" {}{}", gain->verdict(), idle)});
  } else if (row.policy != CachePolicy::standard) {
    columns.push_back({" cache", 0, policy + idle});
  }
  if (is_above_roof(share)) {
    const auto cause = why_above_roof(static_cast<double>(chosen.bytes()), options.timer.warm);
    columns.push_back({"", 0, fmt::format(" above the roof: {}", cause)});
  }
  return columns;
}

void print_line(const std::vector<Column>& columns, std::string Column::* part) {
  std::string line;
  for (const Column& column : columns) {
    line += column.width < 0 ? fmt::format("{:<{}} ", column.*part, -column.width)
                             : fmt::format("{:>{}} ", column.*part, column.width);
  }
  fmt::print("{}\n", line.erase(line.find_last_not_of(' ') + 1));
}

void print_hipblas_banner() {
  std::vector<Device> devices = numbered_gpus();
  if (devices.empty()) devices.push_back(Device::open("cpu"));
  fmt::print("Query device success: there are {} devices\n", devices.size());
  int number = 0;
  for (const Device device : devices) {
    const DeviceInfo& info = device.info();
    fmt::print("Device ID {} : {} {:-<54}\n", number++, info.name, "");
    fmt::print("with {:.1f} GB memory, clock rate {}MHz @ computing capability {}.{}\n",
               static_cast<double>(info.memory_bytes) / 1e9, info.clock_mhz,
               info.compute_capability[0], info.compute_capability[1]);
    fmt::print("maxGridDimX {}, sharedMemPerBlock {:.1f} KB, maxThreadsPerBlock {}, warpSize {}\n",
               info.max_grid_size, static_cast<double>(info.shared_memory_bytes) / 1e3,
               info.max_group_size, info.warp_width);
    fmt::print("{:-<73}\n", "");
  }
  fmt::print("\n");
}

}  // namespace

void Case::add_result_fields(const BenchOptions& options, const Row& row, Json& fields) const {
  fields["scratch_bytes"] = row.scratch_bytes;
  fields["first_call_us"] = row.first_call_seconds * 1e6;
  if (row.host_seconds > 0) {
    fields["host_us"] = row.host_seconds * 1e6;
    fields["roof_host_us"] = row.roof_host_seconds * 1e6;
  }
  if (row.check) {
    fields["error"] = row.check->largest();
    fields["tolerance"] = row.check->tolerance;
  }
  if (!options.suite.empty()) fields.update({{"line", line}, {"name", name}});
}

std::vector<Column> Case::result_columns(const BenchOptions& /*options*/, const Row& row) const {
  std::vector<Column> columns{{"first ms", 9, fmt::format("{:.1f}", row.first_call_seconds * 1e3)}};
  if (row.check) columns.push_back({"error", 9, fmt::format("{:.1e}", row.check->largest())});
  return columns;
}

void Printer::print(const BenchOptions& options, Device device, const Case& chosen,
                    const Row& row) {
  const std::scoped_lock lock{mutex_};
  shares_.emplace_back(row.roof_seconds / row.seconds, &chosen);
  const TimerOptions& timer = options.timer;
  const int last_samples = std::exchange(last_samples_, timer.samples);
  if (options.format == "json") {
    fmt::print("{}\n", to_line(fields_of(options, device, chosen, row)));
  } else if (options.format == "csv") {
    print_csv(fields_of(options, device, chosen, row), last_samples == 0, !family_.is_blas);
  } else if (options.format == "hipblas") {
    if (last_samples == 0) print_hipblas_banner();
    fmt::print("{}", chosen.hipblas_lines(options, device, row));
  } else {
    const std::vector<Column> columns = columns_of(options, device, chosen, row);
    // The heading gives the count of calls, which a file's cases may change.
    if (timer.samples != last_samples) {
      for (const Device one : devices_) fmt::print("{} ({}), ", one.info().id, one.info().name);
      fmt::print("{} of {} calls, caches {}\n", timer.warm ? "mean" : "median", timer.samples,
                 timer.warm ? "warm" : "evicted");
      print_line(columns, &Column::heading);
    }
    print_line(columns, &Column::text);
  }
  std::fflush(stdout);
}

void Printer::print_summary(const BenchOptions& options) {
  std::FILE* const to = options.format == "table" ? stdout : stderr;
  std::ranges::stable_sort(shares_, {}, [](const auto& share) { return share.first; });
  fmt::print(to, "\nShare of the roof, with seed {}. To run row 17 again, add --match '#0017'.\n",
             options.seed);
  fmt::print(to, "line      rows median tenth  worst rows\n");
  std::vector<std::string_view> lines = family_.lines;
  lines.emplace_back("all");
  for (const std::string_view line : lines) {
    auto own = shares_;
    std::erase_if(own,
                  [&](const auto& share) { return line != "all" && share.second->line != line; });
    const std::size_t count = own.size();
    if (count == 0) continue;
    std::string figures =
        fmt::format("{:<8}{:>6}{:>7.2f}{:>6.2f}", line, count,
                    (own[(count - 1) / 2].first + own[count / 2].first) / 2, own[count / 10].first);
    own.resize(std::min<std::size_t>(count, 3));
    for (const auto& [share, chosen] : own) {
      fmt::print(to, "{:<27}  {:.2f} {}\n", std::exchange(figures, ""), share, chosen->name);
    }
  }
}

}  // namespace headrace::cli
