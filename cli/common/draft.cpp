#include "check/replace_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "check/descriptor.hpp"
#include "failure.hpp"

namespace headrace::cli::check {
namespace {

namespace fs = std::filesystem;

bool write_all(const Descriptor& file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(file.number(), bytes.data(), bytes.size());
    if (count < 0) return false;
    bytes.remove_prefix(count);
  }
  return true;
}

mode_t mode_of_new_files() {
  const mode_t mask = umask(0);
  umask(mask);
  return 0666 & ~mask;
}

}  // namespace

void replace_file(const std::string& path, std::string_view contents) {
  const auto refuse = [&](std::string_view reason) { stop("cannot write {:?}: {}", path, reason); };
  if (path.empty()) refuse("it has no name");
  struct stat old{};
  const bool exists = stat(path.c_str(), &old) == 0;
  // Renaming would replace a device or a read-only file as readily as any other.
  if (exists && !S_ISREG(old.st_mode)) refuse("it is not a regular file");
  if (exists && access(path.c_str(), W_OK) != 0) refuse(std::strerror(errno));
  const fs::path target = exists ? fs::canonical(path) : fs::absolute(path);

  std::string temporary = target.string() + ".XXXXXX";
  const Descriptor file{mkstemp(temporary.data())};
  if (file.number() < 0) refuse(std::strerror(errno));
  fchmod(file.number(), exists ? old.st_mode & 0777 : mode_of_new_files());
  if (!write_all(file, contents) || fsync(file.number()) != 0 ||
      std::rename(temporary.c_str(), target.c_str()) != 0) {
    const int error = errno;
    unlink(temporary.c_str());
    refuse(std::strerror(error));
  }
  // The new name is on the disk only when its folder is.
  const Descriptor folder{open(target.parent_path().c_str(), O_RDONLY | O_DIRECTORY)};
  if (folder.number() >= 0) fsync(folder.number());
}

}  // namespace headrace::cli::check
