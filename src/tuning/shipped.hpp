#pragma once

// The tuning files of tables/, which the build embeds.

#include <optional>

#include "tuning/file.hpp"

namespace headrace::detail::tuning {

/// The closest, if one is of the device's architecture. HEADRACE_TUNING=none leaves them out.
HEADRACE_API std::optional<File> shipped_file(const DeviceInfo& device);

}  // namespace headrace::detail::tuning
