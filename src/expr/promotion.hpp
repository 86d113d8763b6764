#pragma once

// Which type an operation is done in. docs/expressions.md has the rules.

#include "expr/functions.hpp"
#include "expr/source.hpp"

namespace headrace::expr {

/// A weak integer that must fit the type that it met.
struct Narrowing {
  Value value;
  Type type;
  int position;
};

/// Refuses `value`, an i64 or a u64, unless `type` can hold it.
void require_fit(const Source& source, int position, Bits value, Type from, Type type);

class Promotion {
 public:
  /// `has_fp64`: the call has an array of f64 or c64.
  Promotion(const Source& source, bool has_fp64) : source_{source}, has_fp64_{has_fp64} {}

  Number call(const Function& function, Numbers arguments, int position);

  /// Brings numbers to the one type that `domain` gives them. `name` is for errors.
  void unify(std::string_view name, Domain domain, std::span<Number> numbers, int position);

  /// The value that an element of `type` would hold. Its parts have that type too, even f16;
  /// or its carrier, if it is encoded.
  Number stored(Number number, Type type, int position);
  Number cast(Number number, Type type, int position);

  /// A weak number with no array to meet takes a type of its own.
  Number settled(Number number) const;

  /// Those that depend on the call's numbers.
  const std::vector<Narrowing>& narrowings() const { return narrowings_; }

 private:
  Type real_for(Type integer) const;
  Type promoted(Type a, Type b, int position) const;
  Type common_type(std::span<const Number> numbers, int position) const;
  Number with_parts(Number number, Type type, bool wraps, int position);

  const Source& source_;
  bool has_fp64_;
  std::vector<Narrowing> narrowings_;
};

}  // namespace headrace::expr
