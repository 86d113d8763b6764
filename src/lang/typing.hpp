#pragma once

// Turns a parsed text into a Program, for the types of one call's arguments.

#include <optional>
#include <span>

#include "lang/promotion.hpp"
#include "lang/syntax.hpp"

namespace headrace::lang {

/// What typing knows of an argument.
struct Parameter {
  int name;   // in Syntax::names
  Type type;  // a weak number is a boolean, i64, u64, f64 or c64
  bool is_array;
  bool is_open;                       // an output that takes the type of its value
  std::optional<Type> given_as = {};  // of a number that keeps `type`: one of those five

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
using CallNumbers = std::array<ir::Bits, count_of_terms + 1>;

struct Typed {
  ir::Program program;
  std::vector<Origin> origins;  // of the program's operands

  /// It reads CallNumbers, and gives the program's scalars and then two values for each check.
  ir::Routine host;
  std::vector<Check> checks;

  std::vector<Type> open_types;  // by argument

  bool needs_fp64 = false;
  std::optional<int> needs_terms;  // the position of a fold that has no result for no elements
};

Typed type_text(const Source& source, const Syntax& syntax, std::span<const Parameter> parameters);

/// Runs `typed.host`, and makes its checks.
void compute_scalars(const Source& source, const Typed& typed, const CallNumbers& numbers,
                     std::span<ir::Bits> scalars);

}  // namespace headrace::lang
