#pragma once

#include <limits>
#include <string>

#include "headrace/type.hpp"

namespace headrace::cpu {

/// What the process's control groups, of version 1 or 2, allow it.
struct HostLimits {
  /// The quota of processor time, rounded up.
  int cores = std::numeric_limits<int>::max();
  Index memory_bytes = std::numeric_limits<Index>::max();
};

/// `root` is the folder that has proc/ and sys/.
HostLimits host_limits(const std::string& root = "");

}  // namespace headrace::cpu
