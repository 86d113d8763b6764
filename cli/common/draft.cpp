#include "common/draft.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "common/descriptor.hpp"
#include "common/failure.hpp"

namespace headrace::cli {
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

Draft::Draft(std::string path, std::string_view contents) : path_{std::move(path)} {
  if (path_.empty()) stop("cannot write a file with no name");
  struct stat old{};
  const bool exists = stat(path_.c_str(), &old) == 0;
  // Renaming would replace a device or a read-only file as readily as any other.
  if (exists && !S_ISREG(old.st_mode)) refuse("it is not a regular file");
  if (exists && access(path_.c_str(), W_OK) != 0) refuse(std::strerror(errno));
  std::error_code error;
  target_ = fs::weakly_canonical(fs::absolute(path_), error);
  if (error) refuse(error.message());

  temporary_ = target_.parent_path() / ".headrace-XXXXXX";
  const Descriptor file{mkstemp(temporary_.data())};
  if (file.number() < 0) refuse(std::strerror(errno));
  fchmod(file.number(), exists ? old.st_mode & 0777 : mode_of_new_files());
  if (!write_all(file, contents) || fsync(file.number()) != 0) {
    const int cause = errno;
    unlink(temporary_.c_str());
    refuse(std::strerror(cause));
  }
}

Draft::~Draft() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void Draft::put_in_place() {
  if (std::rename(temporary_.c_str(), target_.c_str()) != 0) refuse(std::strerror(errno));
  temporary_.clear();
  // The new name is on the disk only when its folder is.
  const Descriptor folder{open(target_.parent_path().c_str(), O_RDONLY | O_DIRECTORY)};
  if (folder.number() >= 0) fsync(folder.number());
}

void Draft::refuse(std::string_view reason) const { stop("cannot write {}: {}", path_, reason); }

}  // namespace headrace::cli
