#pragma once

#include <atomic>
#include <cstdlib>
#include <string_view>

namespace headrace::dropin {

/// Empty if the variable is not set.
inline std::string_view environment(const char* name) {
  const char* const value = std::getenv(name);
  return value ? value : "";
}

inline bool is_logging() {
  // Not a guarded static, whose lock a fork could leave held.
  static std::atomic<int> logging = -1;
  if (logging < 0) logging = environment("HEADRACE_LOG") == "bench" ? 1 : 0;
  return logging > 0;
}

}  // namespace headrace::dropin
