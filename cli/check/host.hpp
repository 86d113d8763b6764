#pragma once

#include <string>
#include <string_view>

namespace headrace::cli::check {

struct OperatingSystem {
  std::string name;
  std::string kernel;
  std::string machine;
};

OperatingSystem operating_system();

/// Puts `~` for the home folder, and `<user>` and `<host>` for those names.
std::string anonymous(std::string_view text);

}  // namespace headrace::cli::check
