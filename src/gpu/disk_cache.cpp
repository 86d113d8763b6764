#include "gpu/disk_cache.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <vector>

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

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using OpenFile = std::unique_ptr<std::FILE, CloseFile>;

/// An entry is code that will be run, so nobody else may have been able to write it.
bool is_private(const struct stat& file) {
  return S_ISREG(file.st_mode) && file.st_uid == geteuid() &&
         (file.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

constexpr std::size_t digest_size = 32;
constexpr std::string_view draft_suffix = ".XXXXXX";

/// Whether a file is an entry, or the temporary file of one, which a killed process leaves. The
/// user's folder may hold other files.
bool is_entry(std::string_view name) {
  const std::size_t digits = std::min(name.find_first_not_of("0123456789abcdef"), name.size());
  const std::string_view rest = name.substr(digits);
  return digits == digest_size &&
         (rest.empty() || (rest[0] == '.' && rest.size() == draft_suffix.size()));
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
  // Opening a pipe would wait.
  const int descriptor = open((folder_ / digest(key)).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) return std::nullopt;
  const OpenFile file{fdopen(descriptor, "rb")};
  struct stat status{};
  if (!file || fstat(descriptor, &status) != 0 || !is_private(status) ||
      std::cmp_greater(status.st_size, max_bytes_))
    return std::nullopt;
  std::string bytes(status.st_size, '\0');
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file.get()));
  const std::size_t header_end = bytes.find('\n');
  if (header_end == std::string::npos) return std::nullopt;
  std::string binary = bytes.substr(header_end + 1);
  if (bytes.substr(0, header_end) != header_of(key, binary)) return std::nullopt;
  futimens(descriptor, nullptr);
  return binary;
}

void DiskCache::write(std::string_view key, std::string_view binary) const {
  if (folder_.empty()) return;
  std::error_code error;
  if (fs::create_directories(folder_, error)) fs::permissions(folder_, fs::perms::owner_all, error);

  // Written aside and renamed, so that a reader sees the whole entry or none of it.
  const std::string name = digest(key);
  const std::string bytes = fmt::format("{}\n{}", header_of(key, binary), binary);
  std::string draft = fmt::format("{}{}", (folder_ / name).string(), draft_suffix);
  const int descriptor = mkostemp(draft.data(), O_CLOEXEC);
  if (descriptor < 0) return;
  const OpenFile file{fdopen(descriptor, "wb")};
  const bool is_written = file &&
                          std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size() &&
                          std::fflush(file.get()) == 0;
  if (is_written) fs::rename(draft, folder_ / name, error);
  if (!is_written || error) fs::remove(draft, error);
  make_room_beside(name);
}

// Evicts among the entries with the same first hex digit, which have a sixteenth of the size limit.
// So a write looks at few files.
void DiskCache::make_room_beside(const std::string& name) const {
  struct Entry {
    fs::file_time_type used;
    std::uintmax_t bytes;
    fs::path path;
  };
  std::vector<Entry> entries;
  std::error_code error;
  for (fs::directory_iterator file{folder_, error}; file != fs::directory_iterator{};
       file.increment(error)) {
    const std::string other = file->path().filename();
    if (other[0] != name[0] || !is_entry(other)) continue;
    const std::uintmax_t bytes = file->file_size(error);
    if (!error) entries.push_back({file->last_write_time(error), bytes, file->path()});
  }
  std::ranges::sort(entries, std::greater{}, &Entry::used);
  std::uintmax_t total = 0;
  for (const Entry& entry : entries) {
    total += entry.bytes;
    if (total > max_bytes_ / 16) fs::remove(entry.path, error);
  }
}

}  // namespace headrace::gpu
