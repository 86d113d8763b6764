#pragma once

// The tuning file, which docs/tuning.md specifies.

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tuning/space.hpp"

namespace headrace::detail::tuning {

/// Those that this release does not know, each with its value as JSON.
using OtherFields = std::map<std::string, std::string>;

/// All names, so that an entry which this release does not know survives a rewrite.
struct Entry {
  std::string family;
  std::string type;
  std::string size;
  std::map<std::string, Index> settings;
  std::string cache;
  std::optional<double> speedup = {};
  bool is_partial = false;  // its search was cut short
  OtherFields others = {};
};

struct File {
  std::string backend;
  std::string vendor;
  std::string architecture;
  std::string device;
  std::string driver;
  std::vector<Entry> entries;
  OtherFields others = {};
};

/// From the worst to the best.
enum class Match : std::uint8_t { none, vendor, architecture, device };

File file_for(const DeviceInfo& device);
Match match_of(const File& file, const DeviceInfo& device);

/// Throws an Error with the path and the cause.
File read_file(const std::filesystem::path& path);
File file_from_text(std::string_view text);
std::string text_of(const File& file);

Entry entry_of(const Cell& cell, const Settings& settings, double speedup);

/// Each throws an Error with the cause, if the device cannot use the entry.
Cell cell_of(const Entry& entry, const DeviceInfo& device);
Settings settings_of(const Entry& entry, const DeviceInfo& device);

/// The file or folder that HEADRACE_TUNING names, else the user's folder. Empty for none.
std::filesystem::path tuning_path();

}  // namespace headrace::detail::tuning
