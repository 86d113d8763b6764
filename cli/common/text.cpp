#include "common/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "common/json.hpp"

namespace headrace::cli {
std::string_view trimmed(std::string_view text, std::string_view padding) {
  const std::size_t first = text.find_first_not_of(padding);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(padding) + 1 - first);
}

std::string lower_case(std::string_view text) {
  std::string lower{text};
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (const auto part : std::views::split(text, separator)) {
    parts.emplace_back(part.begin(), part.end());
  }
  if (parts.empty()) parts.emplace_back();
  return parts;
}

std::vector<std::string> words_of(std::string_view text, std::string_view separators) {
  std::vector<std::string> words;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find_first_of(separators));
    if (!word.empty()) words.emplace_back(word);
    text.remove_prefix(std::min(word.size() + 1, text.size()));
  }
  return words;
}

std::string joined(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (!text.empty() && !part.empty()) text += separator;
    text += part;
  }
  return text;
}

bool list_has(std::string_view list, std::string_view item) {
  return list.empty() || std::ranges::count(split(list, ','), item) != 0;
}

std::string shortened(std::string_view text, std::size_t letters) {
  std::string valid{text.substr(0, 4 * letters + 1)};
  if (std::ranges::any_of(valid, [](char byte) { return (byte & 0x80) != 0; })) {
    valid = Json::parse(to_line(valid)).get<std::string>();  // which replaces what is not UTF-8
  }
  std::string kept;
  for (const char byte : valid) {
    if ((byte & 0xC0) != 0x80 && letters-- == 0) return kept + "…";
    const bool is_control = static_cast<unsigned char>(byte) < ' ';
    kept += !is_control ? std::string{byte} : trimmed({&byte, 1}).empty() ? " " : "\uFFFD";
    // XML forbids these two as well.
    if (kept.ends_with("\uFFFE") || kept.ends_with("\uFFFF")) kept.back() = '\xBD';
  }
  return kept;
}

std::string binary_size(double bytes) {
  if (bytes >= 0x1p30) return fmt::format("{:.4g} GiB", bytes / 0x1p30);
  if (bytes >= 0x1p20) return fmt::format("{:.4g} MiB", bytes / 0x1p20);
  if (bytes >= 0x1p10) return fmt::format("{:.4g} KiB", bytes / 0x1p10);
  return fmt::format("{:.0f} B", bytes);
}

}  // namespace headrace::cli
