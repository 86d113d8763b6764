#include "common/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

namespace headrace::cli {
namespace {

/// The bytes of the first letter, or 0 if it is not UTF-8 or XML forbids it.
std::size_t letter_size(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= 0x20 ? 1 : 0;
  const std::size_t size = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < size) return 0;
  unsigned code = lead & (0x7FU >> size);
  for (const char next : text.substr(1, size - 1)) {
    if ((next & 0xC0) != 0x80) return 0;
    code = code << 6 | (next & 0x3FU);
  }
  if (size == 4) return code >= 0x10000 && code <= 0x10FFFF ? 4 : 0;
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  return size == 3 && (code < 0x800 || is_surrogate || code >= 0xFFFE) ? 0 : size;
}

}  // namespace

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
  std::string kept;
  for (; !text.empty() && letters > 0; --letters) {
    const std::size_t size = letter_size(text);
    if (size > 0) {
      kept += text.substr(0, size);
    } else {
      kept += trimmed(text.substr(0, 1)).empty() ? " " : "\uFFFD";
    }
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return text.empty() ? kept : kept + "…";
}

std::string binary_size(double bytes) {
  if (bytes >= 0x1p30) return fmt::format("{:.4g} GiB", bytes / 0x1p30);
  if (bytes >= 0x1p20) return fmt::format("{:.4g} MiB", bytes / 0x1p20);
  if (bytes >= 0x1p10) return fmt::format("{:.4g} KiB", bytes / 0x1p10);
  return fmt::format("{:.0f} B", bytes);
}

}  // namespace headrace::cli
