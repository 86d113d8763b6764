#pragma once

// Turns a parsed text into a Program, for the types of one call's arguments.

#include <optional>
#include <span>

#include "expr/syntax.hpp"

namespace headrace::expr {

/// What typing knows of an argument.
struct Parameter {
  int name;   // in Syntax::names
  Type type;  // a number is a boolean, i64, u64, f64 or c64
  bool is_array;
  bool is_open;  // an output that takes the type of its value

  bool operator==(const Parameter&) const = default;
};

/// Where an operand comes from.
struct Origin {
  enum class Kind : std::uint8_t {
    argument,    // number `number` of the call
    axis_index,  // along axis `number`
    flat_index,
    place,  // counted through the folded axes
    count,  // of the terms in each result of a scan
  };

  Kind kind;
  int number;
  int position;  // in the text
};

/// The numbers of a call: two parts for each argument, and then the count of a reduction's terms.
inline constexpr int max_arguments = 64;
inline constexpr int count_of_terms = 2 * max_arguments;
using CallNumbers = std::array<Bits, count_of_terms + 1>;

struct Typed {
  struct Check {
    Type type;
    int position;
  };

  Program program;
  std::vector<Origin> origins;  // of the program's operands

  /// Its `scalar` instructions read CallNumbers. Its results are the program's scalars, and then an
  /// integer for each check, which must fit that check's type.
  Routine host;
  std::vector<Check> checks;

  std::vector<Type> open_types;  // by argument

  bool needs_fp64 = false;
  std::optional<int> needs_terms;  // the position of a fold that has no result for no elements
};

Typed type_text(const Source& source, const Syntax& syntax, std::span<const Parameter> parameters);

/// Runs `typed.host`.
void compute_scalars(const Source& source, const Typed& typed, const CallNumbers& numbers,
                     std::span<Bits> scalars);

}  // namespace headrace::expr
