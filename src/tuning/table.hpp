#pragma once

#include <atomic>
#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "core/fork.hpp"
#include "headrace/queue.hpp"
#include "headrace/tuning.hpp"
#include "tuning/file.hpp"

namespace headrace::detail::tuning {

/// The settings that one device runs with. Threads may share it.
class Table {
 public:
  /// From a file, or from the .json files of a folder. What is damaged goes to the status.
  /// `shipped` comes after the files that match the device as well as it does.
  Table(const DeviceInfo& device, const std::filesystem::path& path,
        const std::optional<File>& shipped = {});
  Table(const Cell& cell, const Settings& settings);

  bool is_empty() const { return rows_.empty(); }

  /// Null where the built-in rules apply.
  const Settings* find(const Cell& cell) const;

  /// Stops using a cell's settings.
  void reject(const Cell& cell, std::string_view cause) const;

  TuningStatus status() const;

 private:
  struct Row {
    Row(const Settings& values, std::string source) : settings{values}, origin{std::move(source)} {}

    Settings settings;
    std::string origin;
    mutable std::atomic<bool> is_rejected = false;
  };

  std::map<Cell, Row> rows_;
  mutable ForkSafeMutex status_mutex_;
  mutable TuningStatus status_;
};

/// In place of its device's table. Null leaves the built-in rules.
void use_table(Queue& queue, std::shared_ptr<const Table> table);

}  // namespace headrace::detail::tuning
