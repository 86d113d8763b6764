#pragma once

// Real and complex arithmetic in terms of real instructions.

#include "ir/graph.hpp"

namespace headrace::ir {

/// A real, an integer or a boolean, or the two parts of a complex number. Functions of Numbers need
/// all their arguments' parts to have one type.
struct Number {
  Number() = default;
  Number(Value real, Value imaginary = {}) : re{real}, im{imaginary} {}

  bool is_complex() const { return static_cast<bool>(im); }

  /// Of the whole number: c32 for two parts of f32.
  Type type() const { return !im ? re.type() : re.type() == Type::f32 ? Type::c32 : Type::c64; }

  /// 0 for a real.
  Value imaginary() const { return im ? im : re.like(0); }

  Value re;
  Value im;  // empty for a real, so that nothing is multiplied by its 0
};

Number operator-(Number a);
Number operator+(Number a, Number b);
Number operator-(Number a, Number b);
Number operator*(Number a, Number b);
Number operator/(Number a, Number b);

/// a*b + c. Each product is rounded only with its sum.
Number fma(Number a, Number b, Number c);

Number select(Value condition, Number chosen, Number otherwise);
Number conjugate(Number a);
Number times_i(Number z);
Number over_i(Number z);
Value magnitude(Number a);
Value is_nonzero(Number a);

/// max(abs(re), abs(im)), which cannot overflow.
Value larger_part(Number a);

/// A power of two that takes a real or complex number away from the ends of its type's range.
/// Sums of a few scaled parts do not overflow, and the larger part is not subnormal.
class Scale {
 public:
  explicit Scale(Number z);

  /// The factor to this power, which must give a power of two: a multiple of 0.5.
  Value power(double exponent) const;
  Value logarithm() const;

 private:
  Value choose(double if_large, double if_small, double otherwise) const;

  Value like_;
  Value is_large_;
  Value is_small_;
};

}  // namespace headrace::ir
