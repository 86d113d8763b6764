#pragma once

// The rows of all the inputs, in one form.

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/above_roof.hpp"
#include "report/input.hpp"

namespace headrace::cli::report {

/// One tool on one device, in one file.
struct Source {
  std::string tool;
  bool is_headrace = false;
  std::string file;      ///< without the folders that a reader of the page has no use for
  DeviceDetails device;  ///< with a name that is never empty
  bool label_has_file = false;
  std::set<std::string> notes;

  std::string label(const std::string& library) const;
  std::string label() const { return label(tool); }
};

/// Something that sets a row apart from others of its routine and type, as in uplo=L.
struct Setting {
  std::string name;
  std::string value;

  bool operator==(const Setting&) const = default;
};

using Settings = std::vector<Setting>;

std::string text_of(const Settings& settings);

struct PeerTime {
  std::string name;
  double us = 0;
};

struct Row {
  std::size_t source = 0;
  std::string function;
  std::string type;
  std::string group;  ///< the chart of a row that has a name in place of sizes
  std::string name;
  Settings problem;  ///< rows with the same one did the same work
  Settings method;   ///< how it was run and timed
  Settings layout;   ///< joins `method` where nothing else tells two rows apart
  double us = 0;
  std::optional<double> bytes;
  bool has_true_bytes = true;
  std::optional<double> roof_us;
  std::vector<PeerTime> peers;
  std::optional<bool> is_correct;

  double gb_per_s(double time_us) const { return bytes.value_or(0) / time_us / 1e3; }
  std::string routine() const { return joined({function, type}, " "); }
  std::string work() const { return name.empty() ? routine() : name; }
  bool is_above_roof() const { return roof_us && cli::is_above_roof(*roof_us / us); }
};

struct Results {
  std::vector<Source> sources;
  std::vector<Row> rows;
  std::vector<DeviceDetails> other_devices;  ///< listed, but with no rows
};

/// With fewer decimals as it grows.
std::string figure(double value);

double median(std::vector<double> values);

/// Adds to `notes` what it had to assume.
Row row_of(const Record& record, const std::string& file, std::set<std::string>& notes);

Results read_results(const std::vector<std::string>& paths);

}  // namespace headrace::cli::report
