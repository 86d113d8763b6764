#pragma once

// Builds texts of the expression language together with their values, which the reference computes.

#include <string>
#include <vector>

#include "headrace/headrace.hpp"
#include "reference/numbers.hpp"

namespace headrace::testing {

using reference::converted;
using reference::count_of;
using reference::Number;
using reference::Shape;

/// A piece of text, with its value at each element of a shape, last axis fastest.
struct Term {
  std::string text;
  Type type = Type::i64;
  std::vector<Number> values;
  bool is_weak = false;  ///< then it has one value
};

/// Whether a list between spaces has this word.
bool is_among(const std::string& name, const std::string& names);

Term literal(int value);
Term index_term(const Shape& shape);
Term index_term(const Shape& shape, int axis);
Term cast(Type type, const Term& term);

/// Whether the language has a type for these two together.
bool can_meet(Type a, Type b);

/// An operator or a function, by its spelling; "?:" chooses.
Term operation(const std::string& name, const std::vector<Term>& operands);

/// A built-in fold by its name, or one of two that are written with `fold`: "xor", and "affine",
/// which composes maps of 16-bit numbers and so depends on the order and on every term.
Term reduced(const std::string& fold, const Term& term, const Shape& shape, const Shape& axes);
Term scanned(const std::string& fold, const Term& term, const Shape& shape, int axis,
             Prefix prefix);

}  // namespace headrace::testing
