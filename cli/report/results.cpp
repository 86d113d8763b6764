// Which tool and device each row comes from.

#include "report/results.hpp"

#include <algorithm>
#include <filesystem>
#include <map>

namespace headrace::cli::report {
namespace {

constexpr std::size_t max_sources = 256;

DeviceDetails listed_device(const Record& record) {
  DeviceDetails device{record.text("id"), record.text("name"), {}};
  const auto add = [&](const char* label, const std::string& value, const char* units = "") {
    if (!value.empty() && value != "0") device.facts.emplace_back(label, value + units);
  };
  const auto sizes = [&](const char* field) {
    std::vector<std::string> texts = words_of(record.text(field), " ");
    for (std::string& text : texts) {
      if (const auto bytes = parse_number(text, DecimalMark::point)) text = binary_size(*bytes);
    }
    return joined(texts, ", ");
  };
  add("architecture", record.text("architecture"));
  add("driver", record.text("driver"));
  add("memory", sizes("memory_bytes"));
  add("caches", sizes("cache_bytes"));
  add("compute units", record.text("compute_units"));
  add("clock", record.text("clock_mhz"), " MHz");
  if (record.text("backend") != "cpu") add("warp width", record.text("warp_width"));
  for (const char* traffic : {"read", "fill", "copy"}) {
    const auto rate = record.number(fmt::format("{}_gb_per_s", traffic));
    if (rate) add(traffic, figure(*rate), " GB/s");
  }
  return device;
}

/// An id such as cuda:0 names a device only if all the listings agree on it.
void describe_from_listings(Source& source, const std::vector<DeviceDetails>& listed) {
  DeviceDetails& device = source.device;
  const DeviceDetails* match = nullptr;
  for (const DeviceDetails& other : listed) {
    if (other.id != device.id || (!device.name.empty() && other.name != device.name)) continue;
    if (match != nullptr && match->name != other.name) return;
    if (match == nullptr || other.facts.size() > match->facts.size()) match = &other;
  }
  if (match == nullptr) return;
  if (device.name.empty()) {
    source.notes.insert("The rows name only an id. The device is the one listed with that id.");
  }
  device = *match;
}

/// A banner lists all the devices, and does not say which of them ran.
void describe_from_banner(Source& source, const std::vector<DeviceDetails>& banner) {
  source.device = banner[0];
  source.device.id.clear();
  const auto is_other = [&](const DeviceDetails& device) { return device.name != banner[0].name; };
  if (std::ranges::any_of(banner, is_other)) {
    source.device.name += " (assumed)";
    source.notes.insert("The banner lists different devices. The first, the default, is assumed.");
  }
  for (const auto& [label, value] : source.device.facts) {
    if (label == "memory" && source.device.name.empty()) {
      source.device.name = fmt::format("unnamed {} GPU", value);
    }
  }
}

Source source_of(const Record& record, const std::string& file) {
  Source source;
  source.file = file;
  source.device = {record.text("device"), record.text("device_name"), {}};
  source.is_headrace = record.has("bytes") || record.has("roof_us") || record.has("peer_us");
  // Headrace can write hipblas-bench's format too, so the tool is not certain.
  source.tool = source.is_headrace         ? "Headrace"
                : record.has("hipblas_us") ? "hipblas log"
                                           : "rocblas log";
  source.label_has_file = !source.is_headrace;
  if (source.device.id.empty() && record.preamble && !record.preamble->banner.empty()) {
    describe_from_banner(source, record.preamble->banner);
  }
  return source;
}

/// The file's name, with its folder if that names an AMD architecture or tells two files apart.
std::string short_name(const std::string& path, const std::vector<std::string>& paths) {
  const std::filesystem::path file{path};
  const std::filesystem::path folder = file.parent_path().filename();
  const auto namesakes = std::ranges::count_if(paths, [&](const std::filesystem::path& other) {
    return other.filename() == file.filename();
  });
  const bool needs_folder = namesakes > 1 || folder.string().starts_with("gfx");
  return needs_folder ? folder / file.filename() : file.filename();
}

void add_rows(const Input& input, const std::string& file, Results& results) {
  const auto first = static_cast<std::ptrdiff_t>(results.sources.size());
  for (const Record& record : input.records) {
    try {
      const Source source = source_of(record, file);
      std::vector<Source>& sources = results.sources;
      auto known = std::find_if(sources.begin() + first, sources.end(), [&](const Source& other) {
        return other.tool == source.tool && other.device == source.device;
      });
      if (known == sources.end()) known = sources.insert(known, source);
      if (sources.size() > max_sources) stop("over the limit of {} files and devices", max_sources);
      if (results.rows.size() == max_rows) stop("over the limit of {} rows in all", max_rows);
      results.rows.push_back(row_of(record, file, known->notes));
      results.rows.back().source = static_cast<std::size_t>(known - sources.begin());
    } catch (const std::runtime_error& error) {
      input.refuse(record.line, error.what());
    }
  }
}

/// A label needs its file only where another file has the same work on the same device.
void make_labels_distinct(Results& results) {
  const auto where_labels_clash = [&](const auto& change) {
    std::map<std::string, std::set<std::size_t>> by_label_and_work;
    for (const Row& row : results.rows) {
      const std::string label = results.sources[row.source].label();
      by_label_and_work[joined({label, row.function, row.type, row.name}, "\n")].insert(row.source);
    }
    std::set<std::size_t> clashing;
    for (const auto& [key, alike] : by_label_and_work) {
      if (alike.size() > 1) clashing.insert(alike.begin(), alike.end());
    }
    for (const std::size_t k : clashing) change(results.sources[k], k);
  };
  where_labels_clash([](Source& source, std::size_t) { source.label_has_file = true; });
  where_labels_clash(
      [](Source& source, std::size_t k) { source.file += fmt::format(" #{}", k + 1); });
}

/// Rows of one problem with different pitches are not repeats of one measurement.
void show_layouts_that_differ(std::vector<Row>& rows) {
  const auto key_of = [](const Row& row) {
    return fmt::format("{} {} {} {}", row.source, row.function, row.type, text_of(row.problem));
  };
  std::map<std::string, std::set<std::string>> layouts;
  for (const Row& row : rows) layouts[key_of(row)].insert(text_of(row.layout));
  for (Row& row : rows) {
    if (layouts[key_of(row)].size() > 1)
      row.method.insert(row.method.end(), row.layout.begin(), row.layout.end());
  }
}

}  // namespace

std::string figure(double value) {
  if (value >= 1e9 || (value > 0 && value < 0.1)) return fmt::format("{:.3g}", value);
  return fmt::format("{:.{}f}", value, value >= 100 ? 0 : value >= 10 ? 1 : 2);
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

std::string Source::label(const std::string& library) const {
  // One GPU can have two back ends, and OpenCL is the second.
  const bool needs_id = device.id.starts_with("opencl") && device.name != device.id;
  return joined({library, device.name, needs_id ? device.id : "", label_has_file ? file : ""},
                " · ");
}

Results read_results(const std::vector<std::string>& paths) {
  Results results;
  std::vector<DeviceDetails> listed;
  for (const std::string& path : paths) {
    const Input input = read_input(path);
    add_rows(input, short_name(path, paths), results);
    for (const Record& record : input.devices) {
      try {
        if (listed.size() == max_sources) stop("over the limit of {} devices", max_sources);
        listed.push_back(listed_device(record));
      } catch (const std::runtime_error& error) {
        input.refuse(record.line, error.what());
      }
    }
  }
  if (results.rows.empty()) stop("the files list devices but no results; add those of a benchmark");
  for (Source& source : results.sources) {
    describe_from_listings(source, listed);
    if (!source.device.name.empty()) continue;
    source.device.name = source.device.id.empty() ? "unnamed device" : source.device.id;
    source.label_has_file = true;
  }
  make_labels_distinct(results);
  show_layouts_that_differ(results.rows);
  for (const DeviceDetails& device : listed) {
    const auto uses_it = [&](const Source& source) {
      return source.device.id == device.id && source.device.name == device.name;
    };
    if (std::ranges::none_of(results.sources, uses_it)) results.other_devices.push_back(device);
  }
  return results;
}

}  // namespace headrace::cli::report
