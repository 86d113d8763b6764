#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace headrace::cli::report {

std::string_view trimmed(std::string_view text, std::string_view padding = " \t\r\n");
std::string lower_case(std::string_view text);

/// The runs of text between any of `separators`.
std::vector<std::string> words_of(std::string_view text, std::string_view separators);

/// Leaves out the empty parts.
std::string joined(const std::vector<std::string>& parts, std::string_view separator);

/// One line of valid UTF-8, with an ellipsis in place of what passes `letters`.
std::string shortened(std::string_view text, std::size_t letters);

/// Text for an HTML or SVG element or attribute. Everything from an input passes through here.
std::string escaped(std::string_view text);

/// With fewer decimals as it grows.
std::string figure(double value);

}  // namespace headrace::cli::report
