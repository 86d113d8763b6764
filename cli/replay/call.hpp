#pragma once

// Both kinds of file come down to the flags of `headrace bench`.

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

namespace headrace::cli::replay {

/// The most combinations in a YAML file, different commands in a log, and rows from either.
constexpr std::size_t max_calls = 100'000;

struct Call {
  std::string place;  ///< FILE:LINE
  std::vector<std::string> words;
  double stride_scale = 1;  ///< multiplies the strides that the words leave out
};

using CallVisitor = std::function<void(const Call&)>;

/// Visits each combination in a hipBLAS or rocBLAS suite, or each entry of a profile log.
void read_suite(const std::string& path, const CallVisitor& visit);

struct LogCounts {
  std::size_t repeats = 0;
  std::size_t other_lines = 0;
};

/// Visits each different bench command in a log.
LogCounts read_log(const std::string& path, const CallVisitor& visit);

}  // namespace headrace::cli::replay
