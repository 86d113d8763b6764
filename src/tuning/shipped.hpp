#pragma once

// The tuning files of tables/, which the build embeds.

#include <optional>

#include "tuning/file.hpp"

namespace headrace::detail::tuning {

/// None, unless one is of the device's architecture.
std::optional<File> closest_shipped_file(const DeviceInfo& device);

/// That one, unless HEADRACE_TUNING is none.
std::optional<File> shipped_file(const DeviceInfo& device);

}  // namespace headrace::detail::tuning
