#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

namespace headrace::cli::replay {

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
