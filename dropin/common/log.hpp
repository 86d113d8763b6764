#pragma once

// Both print to stderr, and only under HEADRACE_LOG=bench.

#include <string_view>

#include "common/call.hpp"

namespace headrace::dropin {

/// Prints a valid call as the `headrace bench` command that times it.
void log_call(const Call& call);

/// Prints, as a shell comment, why a call was left to the vendor's library.
void log_declined(const Call& call, std::string_view reason);

}  // namespace headrace::dropin
