#pragma once

// A second parser of the expression language. It takes only text that the library has accepted.

#include <map>

#include "reference/fold.hpp"

namespace headrace::reference {

struct Node {
  enum class Kind : std::uint8_t {
    constant,  ///< `value`
    operand,   ///< the call's operand `number`
    index,     ///< along the axis that is its argument, or else through the whole shape
    cast,      ///< to `value.type`
    operation,
    fold,         ///< its arguments are the term, and perhaps var's ddof
    custom_fold,  ///< its arguments are the term, the identity, two parameters and their
                  ///< combination
    parameter,
  };

  Kind kind;
  std::vector<std::size_t> arguments = {};  ///< earlier nodes
  Value value = {};
  std::size_t number = 0;
  const Operation* operation = nullptr;
  Fold::Kind fold = {};
};

struct Graph {
  std::vector<Node> nodes;
  std::map<std::string, std::size_t, std::less<>> names;  ///< the node of each one's last value
};

Graph parse(std::string_view text, const std::vector<Operand>& operands);

}  // namespace headrace::reference
