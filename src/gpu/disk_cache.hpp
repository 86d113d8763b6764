#pragma once

#include <cstdint>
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
  /// With an empty path nothing is kept. Past `max_bytes`, the entries longest unused go.
  explicit DiskCache(std::filesystem::path folder, std::uintmax_t max_bytes = 512 << 20)
      : folder_{std::move(folder)}, max_bytes_{max_bytes} {}

  /// HEADRACE_KERNEL_CACHE, else headrace/kernels in the XDG cache folder.
  static std::filesystem::path default_folder();

  std::optional<std::string> read(std::string_view key) const;
  void write(std::string_view key, std::string_view binary) const;

 private:
  void make_room_beside(const std::string& name) const;

  std::filesystem::path folder_;
  std::uintmax_t max_bytes_;
};

}  // namespace headrace::gpu
