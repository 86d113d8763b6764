#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace headrace::cli {

/// Ends the command with one line on stderr and a non-zero exit status.
template <class... Args>
[[noreturn]] void stop(fmt::format_string<Args...> message, Args&&... args) {
  throw std::runtime_error{fmt::format(message, std::forward<Args>(args)...)};
}

template <class... Args>
void warn(fmt::format_string<Args...> message, Args&&... args) {
  fmt::print(stderr, "headrace: warning: {}\n", fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace headrace::cli
