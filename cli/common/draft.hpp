#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace headrace::cli {

/// A file's new contents, written beside it. A reader, or a machine that loses power, has all of
/// the old or all of the new. Both steps stop the command if they fail.
class Draft {
 public:
  Draft(std::string path, std::string_view contents);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  /// With links followed, so that a link to the file stays a link.
  const std::filesystem::path& target() const { return target_; }

  void put_in_place();

 private:
  [[noreturn]] void refuse(std::string_view reason) const;

  std::string path_;
  std::filesystem::path target_;
  std::string temporary_;
};

}  // namespace headrace::cli
