#pragma once

#include <string_view>

#include "headrace/export.hpp"

namespace headrace {

/// The library's version, as major.minor.patch.
HEADRACE_API std::string_view version();

}  // namespace headrace
