#include "lang/lexer.hpp"

#include <array>
#include <charconv>
#include <memory>

#include "ir/arithmetic.hpp"

namespace headrace::lang {
namespace {

// Longer ones come first.
constexpr std::array<std::string_view, 41> symbols{
    "<<=", ">>=", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=", "-=", "*=", "/=",
    "%=",  "&=",  "|=", "^=", "**", "++", "--", "+",  "-",  "*",  "/",  "%",  "&",  "|",
    "^",   "~",   "!",  "<",  ">",  "=",  "?",  ":",  ";",  ",",  "(",  ")",  "["};

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }

/// Whether a // could be meant as Python's floor division, after the token that ends at `end`.
bool may_be_division(std::string_view text, std::size_t end, std::size_t at) {
  if (end == 0 || text[end - 1] == ';') return false;
  const char last = text[end - 1];
  const bool follows_value = is_letter(last) || is_digit(last) || last == '.' || last == ')';
  return follows_value || text.find_first_of("\r\n", end) > at;
}

std::size_t after_space(const Source& source, std::size_t end) {
  const std::string_view text = source.text();
  for (std::size_t at = end;;) {
    at = std::min(text.find_first_not_of(" \t\r\n\f\v", at), text.size());
    const std::string_view opening = text.substr(at, 2);
    if (opening == "//") {
      if (may_be_division(text, end, at)) {
        source.reject(
            static_cast<int>(at),
            "// starts a comment, but the statement has not ended: write floor(1.0 * a / b) to "
            "divide and round down, or put a ; before the comment, or use /* */");
      }
      at = text.find_first_of("\r\n", at);
    } else if (opening == "/*") {
      const std::size_t closing = text.find("*/", at + 2);
      if (closing == std::string_view::npos)
        source.reject(static_cast<int>(at), "this comment has no end");
      at = closing + 2;
    } else {
      return at;
    }
  }
}

bool is_hexadecimal(std::string_view text) {
  return text.starts_with("0x") || text.starts_with("0X");
}

/// A number runs on through letters, so that a bad one is one error.
std::string_view word_at_start(std::string_view rest) {
  const bool is_number = !is_letter(rest[0]);
  const auto is_exponent_sign = [&](std::size_t k) {
    return (rest[k] == '+' || rest[k] == '-') && (rest[k - 1] == 'e' || rest[k - 1] == 'E') &&
           !is_hexadecimal(rest);
  };
  std::size_t k = 1;
  while (k < rest.size() && (is_letter(rest[k]) || is_digit(rest[k]) ||
                             (is_number && (rest[k] == '.' || is_exponent_sign(k))))) {
    ++k;
  }
  return rest.substr(0, k);
}

Literal read_number(const Source& source, const Token& token) {
  const bool is_hex = is_hexadecimal(token.text);
  const std::string_view word = token.text.substr(is_hex ? 2 : 0);
  const auto suffix_after = [&](std::from_chars_result read) {
    if (read.ec == std::errc::result_out_of_range)
      source.reject(token.position, "this number is out of range");
    return read.ec == std::errc{} ? word.substr(static_cast<std::size_t>(read.ptr - word.data()))
                                  : "?";
  };
  const char* const begin = std::to_address(word.begin());
  const char* const end = std::to_address(word.end());
  if (is_hex || word.find_first_of(".eEfFij") == std::string_view::npos) {
    std::uint64_t value = 0;
    const std::string_view suffix =
        suffix_after(std::from_chars(begin, end, value, is_hex ? 16 : 10));
    if (!is_hex && word.size() > 1 && word[0] == '0' && is_digit(word[1])) {
      source.reject(token.position, "a leading 0 means octal in C: write decimal or 0x");
    }
    if (suffix.find_first_not_of("uUlL") == std::string_view::npos) {
      return {value >> 63 != 0 ? Type::u64 : Type::i64, value};
    }
  } else {
    double value = 0;
    const std::string_view suffix = suffix_after(std::from_chars(begin, end, value));
    if (suffix == "f" || suffix == "F") return {Type::f32, ir::to_bits(static_cast<float>(value))};
    if (suffix.empty() || suffix == "i" || suffix == "j")
      return {Type::f64, ir::to_bits(value), !suffix.empty()};
  }
  source.reject(token.position, "this is not a number");
}

}  // namespace

Token token_at(const Source& source, int position) {
  const std::size_t at = after_space(source, static_cast<std::size_t>(position));
  const std::string_view rest = source.text().substr(at);
  Token token{.text = rest, .position = static_cast<int>(at)};
  if (rest.empty()) return token;
  const bool is_number =
      is_digit(rest[0]) || (rest[0] == '.' && rest.size() > 1 && is_digit(rest[1]));
  if (is_number || is_letter(rest[0])) {
    token.kind = is_number ? Token::Kind::number : Token::Kind::name;
    token.text = word_at_start(rest);
    if (is_number) token.literal = read_number(source, token);
    return token;
  }
  for (const std::string_view symbol : symbols) {
    if (!rest.starts_with(symbol)) continue;
    if (symbol == "**") source.reject(token.position, "there is no **: use pow(a, b)");
    if (symbol == "++" || symbol == "--") source.reject(token.position, "there is no {}", symbol);
    if (symbol == "[")
      source.reject(token.position, "a name is already one element, and takes no subscript");
    return {Token::Kind::symbol, symbol, token.position};
  }
  const auto byte = static_cast<unsigned char>(rest[0]);
  if (byte > ' ' && byte < 127) source.reject(token.position, "'{}' has no meaning here", rest[0]);
  source.reject(token.position,
                "byte 0x{:02X} is not printable ASCII, which only a comment may go beyond", byte);
}

}  // namespace headrace::lang
