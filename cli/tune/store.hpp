#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "tune/cells.hpp"
#include "tuning/file.hpp"

namespace headrace::cli::tune {

/// The file that `headrace tune` adds to. It is read again for each change, since another run may
/// be tuning other cells.
class Store {
 public:
  /// Stops unless the file can be written, and is new or this device's.
  Store(const std::string& flag, const DeviceInfo& device);

  const std::filesystem::path& path() const { return path_; }

  /// Whether the library reads it as the environment stands.
  bool is_in_use() const;

  bool has_finished(const tuning::Cell& cell) const;
  std::optional<tuning::Settings> find(const tuning::Cell& cell) const;
  void save(const tuning::Cell& cell, const tuning::Settings& settings, double speedup,
            bool is_partial) const;

 private:
  tuning::File read() const;

  const DeviceInfo& device_;
  std::filesystem::path path_;
};

}  // namespace headrace::cli::tune
