#pragma once

// Reads a file of calls. Both kinds come down to the flags of `headrace bench`.

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/failure.hpp"
#include "common/text.hpp"

namespace headrace::cli::replay {

/// The most combinations in a YAML file, different commands in a log, and rows from either.
constexpr std::size_t max_calls = 100'000;

struct LoggedCall {
  std::string place;  ///< FILE:LINE
  std::vector<std::string> words;
  double stride_scale = 1;  ///< multiplies the strides that the words leave out
};

using CallVisitor = std::function<void(const LoggedCall&)>;

/// Visits each combination in a hipBLAS or rocBLAS suite, or each entry of a profile log.
void read_suite(const std::string& path, const CallVisitor& visit);

struct LogCounts {
  std::size_t repeats = 0;
  std::size_t other_lines = 0;
};

/// Visits each different bench command in a log.
LogCounts read_log(const std::string& path, const CallVisitor& visit);

/// Takes a line, and its place as FILE:LINE.
using LineVisitor = std::function<void(std::string_view line, const std::string& place)>;

/// Visits the lines of a file, or of stdin for "-", without their ends, trailing blanks and
/// byte-order marks.
void read_lines(const std::string& path, const LineVisitor& visit);

/// What messages call the file.
inline std::string file_label(const std::string& path) { return path == "-" ? "stdin" : path; }

/// Text from a file, cut short and without the bytes that would command a terminal.
std::string printable(std::string_view text);

/// Ends the command with the message "PLACE: CAUSE".
[[noreturn]] void stop_at(std::string_view place, std::string_view cause);

}  // namespace headrace::cli::replay
