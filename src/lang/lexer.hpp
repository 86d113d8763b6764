#pragma once

#include "ir/program.hpp"
#include "lang/source.hpp"

namespace headrace::lang {

struct Literal {
  Type type = Type::i64;  // boolean, i64, u64 or f64, which are weak; or f32
  ir::Bits bits = 0;
  bool is_imaginary = false;
};

struct Token {
  enum class Kind : std::uint8_t { name, number, symbol, end };

  Kind kind = Kind::end;
  std::string_view text;
  int position = 0;
  Literal literal = {};
};

/// The first token after any space and comments. `position` is 0, or the end of a token.
Token token_at(const Source& source, int position);

}  // namespace headrace::lang
