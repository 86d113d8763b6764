#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace headrace::cli {

inline constexpr std::size_t npos = std::string_view::npos;

std::string_view trimmed(std::string_view text, std::string_view padding = " \t\r\n");
std::string lower_case(std::string_view text);

/// Keeps empty parts, so it gives at least one.
std::vector<std::string_view> split(std::string_view text, char separator);

/// The runs of text between any of `separators`.
std::vector<std::string> words_of(std::string_view text, std::string_view separators);

/// Leaves out the empty parts.
std::string joined(const std::vector<std::string>& parts, std::string_view separator);

/// Of a list between commas. An empty list has everything.
bool list_has(std::string_view list, std::string_view item);

/// One line of valid UTF-8, with an ellipsis in place of what passes `letters`.
std::string shortened(std::string_view text, std::size_t letters);

/// As in "1.5 MiB".
std::string binary_size(double bytes);

/// Nothing unless the whole text is one number that the type holds.
template <class Number, class... Base>
std::optional<Number> to_number(std::string_view text, Base... base) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base...);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return number;
}

}  // namespace headrace::cli
