#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace headrace::cli {

/// Input that is well formed, but larger than the benchmark takes. A replay skips such a call.
struct PastLimit : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Ends the command with one line on stderr and a non-zero exit status.
template <class... Args>
[[noreturn]] void stop(fmt::format_string<Args...> message, Args&&... args) {
  throw std::runtime_error{fmt::format(message, std::forward<Args>(args)...)};
}

}  // namespace headrace::cli
