#pragma once

// Each element-wise function: the types that it takes, and its instructions.

#include "headrace/elementwise.hpp"
#include "ir/number.hpp"

namespace headrace::array {

/// What a function takes, once its operands have been promoted to one type.
enum class Takes : std::uint8_t {
  anything,
  not_complex,
  not_bool,
  numbers,       // bools become i8
  real_numbers,  // likewise, but not complex
  floating,      // bools and integers become the narrowest real that holds them
  real_floating,
  ratio,  // they become the device's widest real
  real_ratio,
  bits,      // bools and integers
  integers,  // bools become i8
  truths,    // each becomes a bool
};

enum class Gives : std::uint8_t { same, boolean, part };

using Numbers = std::array<ir::Number, 3>;

struct Signature {
  Takes takes;
  Gives gives;
};

Signature signature_of(Elementwise function);
int arity_of(Elementwise function);

/// The arguments' parts have the type that arithmetic on `type` is done in.
ir::Number lower(Elementwise function, const Numbers& arguments, Type type);

/// Whether a real argument may come without an imaginary part, where the type is complex.
bool keeps_reals(Elementwise function);

/// Roughly, in simple instructions.
double cost_of(Elementwise function, Type type);

}  // namespace headrace::array
