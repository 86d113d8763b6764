#pragma once

#include <cstdlib>
#include <string>

namespace headrace::detail {

/// An unset variable reads as empty.
inline std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

}  // namespace headrace::detail
