#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

namespace headrace::detail {

/// An unset variable reads as empty.
inline std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

/// `name` in the folder that an XDG variable gives, else in its usual place. Empty with no home.
inline std::filesystem::path user_folder(const char* variable, const char* usual,
                                         const char* name) {
  // The XDG specification says to ignore a relative path.
  const std::filesystem::path chosen = environment_variable(variable);
  if (chosen.is_absolute()) return chosen / name;
  const std::filesystem::path home = environment_variable("HOME");
  return home.empty() ? home : home / usual / name;
}

}  // namespace headrace::detail
