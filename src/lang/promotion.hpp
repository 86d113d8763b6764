#pragma once

// Which type an operation is done in. docs/expressions.md has the rules.

#include "lang/functions.hpp"
#include "lang/source.hpp"

namespace headrace::lang {

/// How firmly a value holds to its type.
enum class Strength : std::uint8_t {
  weak,    // made of literals and the call's numbers. It takes the type that it meets
  loose,   // made of those and of bools, as `x > 0 ? 1 : 0.5` is. It has 32 bits if they suffice
  strong,  // made of an array, a cast or an index
};

/// A value of the language.
struct Quantity : ir::Number {
  Quantity() = default;
  Quantity(ir::Number number, Strength its_strength = Strength::strong)
      : Number{number}, strength{its_strength} {
    if (type() == Type::boolean) strength = std::min(strength, Strength::loose);
  }

  bool is_weak() const { return strength == Strength::weak; }

  Strength strength = Strength::strong;
};

/// What must hold of weak integers. It is tested in each call, unless they are literals.
struct Check {
  enum class Kind : std::uint8_t {
    fits,     // the first value, in `type`
    divides,  // the first value, by the second, with no remainder
  };

  Kind kind;
  Type from;  // of the values: i64 or u64
  Type type;
  int position;

  void require(const Source& source, ir::Bits first, ir::Bits second) const;
};

class Promotion {
 public:
  explicit Promotion(const Source& source) : source_{source} {}

  /// If `is_wide`, reals with no type of their own are f64 until the next output starts.
  void start_output(bool is_wide);

  /// Whether the output so far has put in an f32 a loose real that needed more digits.
  bool needs_wide() const { return needs_wide_; }

  Quantity call(const Function& function, std::span<const Quantity> arguments, int position);

  /// Brings quantities to the one type that `domain` gives them. `name` is for errors.
  void unify(std::string_view name, Domain domain, std::span<Quantity> quantities, int position);

  /// Refuses a quantity that an element of `type` cannot take. A weak integer must fit.
  void require_storable(const Quantity& quantity, Type type, int position);

  Quantity cast(Quantity quantity, Type type, int position);

  /// A weak number with no array to meet becomes loose.
  Quantity settled(const Quantity& quantity);

  /// Those that depend on the call's numbers, and two values for each.
  const std::vector<Check>& checks() const { return checks_; }
  std::span<const ir::Value> checked_values() const { return checked_values_; }

 private:
  Type real_for(Type integer) const;
  Type promoted(Type a, Type b, int position) const;
  Type common_type(std::span<const Quantity> quantities, int position) const;
  void require(const Check& check, ir::Value first, ir::Value second);
  void require_fit(const Quantity& quantity, Type type, int position);
  void note_range(const Quantity& weak);
  void note_lost_digits(std::span<const Quantity> quantities, Type type);
  double bound_of(ir::Value integer);

  const Source& source_;
  bool is_wide_ = false;
  bool needs_wide_ = false;
  std::vector<Check> checks_;
  std::vector<ir::Value> checked_values_;
  std::vector<double> bounds_;  // by instruction
};

}  // namespace headrace::lang
