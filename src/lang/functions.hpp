#pragma once

// The operators and functions of the language.

#include <string>
#include <string_view>

#include "ir/number.hpp"

namespace headrace::lang {

/// What a function takes, and so the one type that its arguments are brought to.
enum class Domain : std::uint8_t {
  truth,       // each becomes a bool
  choice,      // a bool, and then any two
  any,         // as they promote
  ordered,     // likewise, but not complex
  arithmetic,  // bools become i32
  reals,       // likewise, but not complex
  floating,    // integers become reals
  real_floating,
  bits,   // integers and bools; weak ones wrap
  shift,  // integers; bools become i32
};

using Numbers = std::array<ir::Number, 3>;

struct Function {
  std::string_view name;
  int arity;
  Domain domain;
  ir::Number (*lower)(const Numbers&);
};

/// Null if there is none.
const Function* find_function(std::string_view name, int arity);
std::string why_no_function(std::string_view name, int arity);

}  // namespace headrace::lang
