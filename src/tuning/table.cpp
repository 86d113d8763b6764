#include "tuning/table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "headrace/error.hpp"
#include "problems/backend.hpp"

namespace headrace::detail::tuning {
namespace {

namespace fs = std::filesystem;

/// In the order of their names.
std::vector<fs::path> files_at(const fs::path& path, std::vector<std::string>& ignored) {
  std::error_code error;
  if (path.empty()) return {};
  if (!fs::is_directory(path, error)) return {path};
  std::vector<fs::path> paths;
  for (fs::directory_iterator file{path, error}, end; !error && file != end;
       file.increment(error)) {
    // Editors and archives leave hidden files with the same ending.
    const bool is_hidden = file->path().filename().string().starts_with('.');
    if (file->path().extension() == ".json" && !is_hidden) paths.push_back(file->path());
  }
  if (error) ignored.push_back(fmt::format("{}: {}", path.string(), error.message()));
  std::ranges::sort(paths);
  return paths;
}

}  // namespace

Table::Table(const DeviceInfo& device, const fs::path& path, const std::optional<File>& shipped) {
  std::multimap<Match, std::pair<std::string, File>, std::greater<>> files;
  for (const fs::path& name : files_at(path, status_.ignored)) {
    try {
      File file = read_file(name);
      const Match match = match_of(file, device);
      if (match != Match::none) files.insert({match, {name.string(), std::move(file)}});
    } catch (const Error& error) {
      status_.ignored.emplace_back(error.what());
    }
  }
  if (shipped)
    files.insert({match_of(*shipped, device), {"shipped for " + shipped->device, *shipped}});
  for (const auto& [match, named_file] : files) {
    const auto& [name, file] = named_file;
    const std::size_t rows_before = rows_.size();
    for (std::size_t k = 0; k < file.entries.size(); ++k) {
      const Entry& entry = file.entries[k];
      const std::string origin = fmt::format("{}: entry {}", name, k + 1);
      try {
        rows_.try_emplace(cell_of(entry, device), settings_of(entry, device), origin);
      } catch (const Error& error) {
        status_.ignored.push_back(fmt::format("{}: {}", origin, error.what()));
      }
    }
    if (rows_.size() > rows_before) status_.files.push_back(name);
  }
}

Table::Table(const Cell& cell, const Settings& settings) {
  rows_.try_emplace(cell, settings, "the candidate");
}

const Settings* Table::find(const Cell& cell) const {
  const auto row = rows_.find(cell);
  return row == rows_.end() || row->second.is_rejected ? nullptr : &row->second.settings;
}

void Table::reject(const Cell& cell, std::string_view cause) const {
  const Row& row = rows_.at(cell);
  if (row.is_rejected.exchange(true)) return;
  const std::scoped_lock lock{status_mutex_};
  status_.ignored.push_back(fmt::format("{}: the device cannot run it: {}", row.origin,
                                        cause.substr(0, cause.find('\n'))));
}

TuningStatus Table::status() const {
  const std::scoped_lock lock{status_mutex_};
  return status_;
}

void use_table(Queue& queue, std::shared_ptr<const Table> table) {
  queue.impl().tuning = table && !table->is_empty() ? std::move(table) : nullptr;
}

}  // namespace headrace::detail::tuning
