#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace headrace::gpu {

/// Compiled programs on disk. Any number of processes may share the folder. The cache only saves
/// time, so it never fails: a damaged or unreadable entry is a miss, and a failed write is dropped.
class DiskCache {
 public:
  /// With an empty path nothing is kept.
  explicit DiskCache(std::filesystem::path folder) : folder_{std::move(folder)} {}

  /// HEADRACE_KERNEL_CACHE, else headrace/kernels in the XDG cache folder.
  static std::filesystem::path default_folder();

  std::optional<std::string> read(std::string_view key) const;
  void write(std::string_view key, std::string_view binary) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace headrace::gpu
