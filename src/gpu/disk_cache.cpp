#include "gpu/disk_cache.hpp"

#include <fmt/core.h>
#include <unistd.h>
#include <xxhash.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "core/environment.hpp"

namespace headrace::gpu {
namespace {

namespace fs = std::filesystem;

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

/// An entry is this line and then the binary. Drivers crash on a cut binary, hence the checksum.
std::string header_of(std::string_view key, std::string_view binary) {
  return fmt::format("headrace-kernel 1 {} {}", digest(key), digest(binary));
}

}  // namespace

fs::path DiskCache::default_folder() {
  if (fs::path chosen = detail::environment_variable("HEADRACE_KERNEL_CACHE"); !chosen.empty()) {
    return chosen;
  }
  return detail::user_folder("XDG_CACHE_HOME", ".cache", "headrace/kernels");
}

std::optional<std::string> DiskCache::read(std::string_view key) const {
  if (folder_.empty()) return std::nullopt;
  std::ifstream file{folder_ / digest(key), std::ios::binary};
  std::string header;
  if (!std::getline(file, header)) return std::nullopt;
  std::ostringstream rest;
  rest << file.rdbuf();
  std::string binary = std::move(rest).str();
  if (header != header_of(key, binary)) return std::nullopt;
  return binary;
}

void DiskCache::write(std::string_view key, std::string_view binary) const {
  if (folder_.empty()) return;
  std::error_code error;
  // The entries are code that will be run, so a new folder is private.
  if (fs::create_directories(folder_, error)) fs::permissions(folder_, fs::perms::owner_all, error);

  // Written aside and renamed, so that a reader sees the whole entry or none of it.
  const fs::path entry = folder_ / digest(key);
  std::string temporary = entry.string() + ".XXXXXX";
  const int descriptor = mkstemp(temporary.data());
  if (descriptor < 0) return;
  close(descriptor);
  std::ofstream file{temporary, std::ios::binary};
  file << header_of(key, binary) << '\n' << binary;
  file.close();
  if (file) fs::rename(temporary, entry, error);
  if (!file || error) fs::remove(temporary, error);
}

}  // namespace headrace::gpu
