#pragma once

// The operators, functions and type rules of docs/expressions.md, on one element at a time.

#include <span>
#include <string_view>

#include "reference/numbers.hpp"

namespace headrace::reference {

struct Value {
  Number number;
  Type type = Type::i64;  ///< one that arithmetic is done in, so never f16
  bool is_weak = false;
  /// The rest of the text decides whether it has 32 bits or 64. It is computed in 64, with enough
  /// slack that either passes.
  bool has_open_width = false;
};

/// The type that a function of reals turns this one into.
Type floating_type(Type type);

/// The type that two values are converted to when they meet.
Type common_type(const Value& a, const Value& b);

Value cast(Type type, const Value& value);

/// An operator or a function.
struct Operation;

/// By its spelling, with "?:" for the choice. Throws if the language has none.
const Operation& operation_named(std::string_view name, std::size_t operands);

/// The result's slack covers its own rounding, and what its operands' slack can make of it.
Value result_of(const Operation& operation, std::span<const Value> operands);

}  // namespace headrace::reference
