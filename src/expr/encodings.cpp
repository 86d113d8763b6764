#include "expr/encodings.hpp"

namespace headrace::expr {
namespace {

constexpr Bits f32_fraction_bits = 23;
constexpr Bits f32_bias = 127;

struct Float8 {
  Bits fraction_bits;
  Bits bias;
  double limit;  // larger sizes get its code
};

constexpr Float8 e4m3{3, 7, 448};
constexpr Float8 e5m2{2, 15, 0x1p16};  // the code after the largest number's is infinity's
constexpr Bits float8_nan = 0x7F;

Value word(Value like, Bits bits) { return like.graph->constant(like.type(), bits); }
Value operator&(Value a, Bits b) { return a & word(a, b); }
Value operator|(Value a, Bits b) { return a | word(a, b); }
Value operator+(Value a, Bits b) { return a + word(a, b); }
Value operator<<(Value a, Bits count) { return a * word(a, Bits{1} << count); }
Value operator>>(Value a, Bits count) { return operation(Op::shift_right, a, word(a, count)); }

Value reinterpreted(Value value, Type type) {
  return value.graph->emit(Op::reinterpret, type, {value});
}

Value from_f16_bits(Value bits) { return converted(reinterpreted(bits, Type::f16), Type::f32); }

// With a 0 in front of its exponent, an e4m3 is an f16 of 1/256 its value, even if subnormal.
Value from_e4m3(Value code) {
  const Value sign_extended = converted(converted(code, Type::i8), Type::u16);
  const Value small = from_f16_bits(sign_extended << 7 & 0xBF80);
  return select(equal(code & 0x7F, word(code, float8_nan)), word(small, 0x7FC00000),
                small * small.like(256));
}

// Adding a power of two whose last place is one step of the format rounds the size, and leaves its
// count of steps in the low bits. Subnormals have the step of the lowest binade.
Value to_float8(Value real, const Float8& format) {
  const Bits dropped = f32_fraction_bits - format.fraction_bits;
  const Bits lowest_binade = (f32_bias + 1 - format.bias) << f32_fraction_bits;
  const Value size = operation(Op::min, operation(Op::abs, real), real.like(format.limit));
  const Value exponent = reinterpreted(size, Type::u32) & 0x7F800000;
  const Value binade = operation(Op::max, exponent, word(exponent, lowest_binade));
  const Value rounder = reinterpreted(binade + (dropped << f32_fraction_bits), Type::f32);
  const Value steps = reinterpreted(size + rounder, Type::u32);
  const Value code =
      converted(steps + ((binade - word(binade, lowest_binade)) >> dropped), Type::u8);
  const Value sign = converted(reinterpreted(real, Type::u32) >> 24, Type::u8) & 0x80;
  return select(is_nan(real), word(code, float8_nan), code) | sign;
}

Value to_tf32(Value real) {
  const Value bits = reinterpreted(real, Type::u32);
  const Value rounded = bits + 0xFFF + (bits >> 13 & 1);
  // A NaN is made quiet, as all its payload may be in the bits that are dropped.
  return select(is_nan(real), bits | 0x400000, rounded) & 0xFFFFE000;
}

}  // namespace

Type carrier_of(Type type, bool is_written) {
  if (type == Type::tf32) return is_written ? Type::u32 : Type::f32;
  return type == Type::e4m3 || type == Type::e5m2 ? Type::u8 : type;
}

Value decoded(Value element, Type type) {
  if (type == Type::tf32) return element;
  // An e5m2 is the upper half of an f16.
  return type == Type::e4m3 ? from_e4m3(element)
                            : from_f16_bits(converted(element, Type::u16) << 8);
}

Value encoded(Value real, Type type) {
  return type == Type::tf32 ? to_tf32(real) : to_float8(real, type == Type::e4m3 ? e4m3 : e5m2);
}

}  // namespace headrace::expr
