#include "lang/source.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace headrace::lang {
namespace {

constexpr std::size_t max_text_bytes = 65536;
constexpr std::size_t shown_each_side = 60;

bool continues_character(char byte) { return (byte & 0xC0) == 0x80; }

/// Control characters would move the caret, or command a terminal.
std::string printable(std::string_view part) {
  std::string shown{part};
  std::ranges::replace_if(shown, [](unsigned char byte) { return byte < ' ' || byte == 127; }, ' ');
  return shown;
}

std::size_t characters_in(std::string_view part) {
  return part.size() - static_cast<std::size_t>(std::ranges::count_if(part, continues_character));
}

}  // namespace

Source::Source(Form form, std::string_view text) : form_{form} {
  if (text.size() > max_text_bytes) {
    detail::reject(operation(), "the text has {} bytes, but the limit is {}", text.size(),
                   max_text_bytes);
  }
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  text_ = text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
}

std::string_view Source::operation() const {
  return form_ == Form::map ? "Map" : form_ == Form::reduce ? "Reduce" : "Scan";
}

Error Source::error_at(int position, const std::string& cause, Error::Kind kind) const {
  const std::string_view all = text_;
  const auto at = static_cast<std::size_t>(position);
  int line = 1;
  std::size_t start = 0;
  for (std::size_t k = 0; k < at; ++k) {
    if (all[k] != '\n' && all[k] != '\r') continue;
    if (all.substr(k, 2) != "\r\n") ++line;
    start = k + 1;
  }
  const std::size_t column = characters_in(all.substr(start, at - start)) + 1;

  std::size_t first = std::max(start, at - std::min(at, shown_each_side));
  std::size_t end = std::min({all.find_first_of("\r\n", at), all.size(), at + shown_each_side});
  while (first < at && continues_character(all[first])) ++first;
  while (end < all.size() && end > at && continues_character(all[end])) --end;
  return {kind, fmt::format("{}: line {}, column {}: {}\n  {}\n  {}^", operation(), line, column,
                            cause, printable(all.substr(first, end - first)),
                            std::string(characters_in(all.substr(first, at - first)), ' '))};
}

}  // namespace headrace::lang
