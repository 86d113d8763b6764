#pragma once

// Both print to stderr, and only under HEADRACE_LOG=bench.

#include <string_view>

#include "common/matrix_call.hpp"
#include "common/vector_call.hpp"

namespace headrace::dropin {

/// Prints a valid call as the `headrace bench` command that times it.
void log_call(const MatrixCall& call);
void log_call(const VectorCall& call);

/// Prints, as a shell comment, why a call was left to the program's own library.
void log_declined(std::string_view routine, std::string_view reason);

}  // namespace headrace::dropin
