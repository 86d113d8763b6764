#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace headrace::cli::check {

/// What a case needs that some devices lack.
enum class Need : std::uint8_t { nothing, f64, pointer_arrays };

struct Case {
  std::string_view name;
  /// Of `headrace bench`, between spaces. Single quotes hold one that has spaces.
  std::string_view arguments;
  Need need = Need::nothing;
  /// The others are too small to time, and make as few calls as they can.
  bool measures_roof = false;
};

/// Those whose names hold any of a list between commas, or all for an empty list.
std::vector<Case> matching_cases(std::string_view list);

/// What follows the program's name to run a case.
std::vector<std::string> arguments_of(const Case& chosen, const std::string& device);

/// As it would be typed into a shell.
std::string command_line(const std::vector<std::string>& arguments);

}  // namespace headrace::cli::check
