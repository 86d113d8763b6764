#pragma once

#include <string>
#include <vector>

#include "lang/lexer.hpp"

namespace headrace::lang {

using headrace::name_of;

struct Function;

enum class Fold : std::uint8_t { sum, prod, min, max, argmin, argmax, any, all, mean, var, custom };

/// As a text writes it.
constexpr std::string_view name_of(Fold fold) {
  constexpr std::array names{"sum", "prod", "min",  "max", "argmin", "argmax",
                             "any", "all",  "mean", "var", "fold"};
  return names[static_cast<std::size_t>(fold)];
}

/// Reading a local gives the node that it was assigned, so the nodes form a graph. A node comes
/// after its children.
struct Node {
  enum class Kind : std::uint8_t {
    literal,
    input,       // Syntax::names[number]
    axis_index,  // along axis `number`
    flat_index,
    cast,
    call,
    fold,       // a custom one has its value, identity and combination, and parameter 0 in `number`
    parameter,  // of a custom fold. The second is the node after the first.
  };

  Kind kind = Kind::literal;
  int position = 0;
  std::vector<int> children = {};
  int number = 0;
  Literal literal = {};
  Type type = Type::f32;  // of a cast
  const Function* function = nullptr;
  Fold fold = Fold::sum;
};

struct Name {
  std::string text;
  int position = 0;  // of its last assignment, or else its first use
  bool is_input = false;
  bool is_assigned = false;
  bool is_result = false;  // its last value is never read
  int node = -1;           // its last value
};

struct Syntax {
  std::vector<Node> nodes;
  std::vector<Name> names;
};

Syntax parse(const Source& source);

}  // namespace headrace::lang
