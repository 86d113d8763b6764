#include "ir/conversion.hpp"

#include "core/type.hpp"

namespace headrace::ir {
namespace {

constexpr Bits f32_fraction_bits = 23;
constexpr Bits f32_bias = 127;

/// Of an f64. 13 bits are two more than a narrow real has, and an f32 holds them down to its
/// subnormals.
constexpr Bits bits_past_13 = (Bits{1} << 40) - 1;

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
  const Value size = operation(Op::min, abs(real), real.like(format.limit));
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

/// The f32 on a value's way to a narrower real. It is rounded to odd: towards 0, with its last bit
/// set if anything was dropped. The second rounding then gives what one rounding would.
Value rounded_to_odd(Value value, Type target) {
  const Type type = value.type();
  if (type == Type::f64) {
    constexpr Bits dropped = bits_past_13;
    const Value bits = reinterpreted(value, Type::u64);
    return converted(reinterpreted((bits | ((bits & dropped) + dropped)) & ~dropped, type),
                     Type::f32);
  }
  const Value nearest = converted(value, Type::f32);
  // The other targets overflow before an f32 has to round an integer.
  if (is_floating(type) || size_of(type) < 4 || (target != Type::bf16 && target != Type::tf32))
    return nearest;
  const Value back = converted(nearest, type);
  const Value overshoots = select(less(value, value.like(0)), less(back, value), less(value, back));
  const Value towards_zero = reinterpreted(nearest, Type::u32) - converted(overshoots, Type::u32);
  return reinterpreted(towards_zero | converted(not_equal(back, value), Type::u32), Type::f32);
}

}  // namespace

Type carrier_of(Type type, bool is_written) {
  if (type == Type::tf32) return is_written ? Type::u32 : Type::f32;
  return type == Type::e4m3 || type == Type::e5m2 ? Type::u8 : type;
}

Number from_element(Value element, Type type) {
  if (type == Type::e4m3) return from_e4m3(element);
  // An e5m2 is the upper half of an f16.
  if (type == Type::e5m2) return from_f16_bits(converted(element, Type::u16) << 8);
  if (!is_complex(type)) return converted(element, compute_type(type));
  return {element.graph->emit(Op::real_part, real_type(type), {element}),
          element.graph->emit(Op::imaginary_part, real_type(type), {element})};
}

Value to_element(Number number, Type type) {
  if (type == Type::boolean) return is_nonzero(number);
  if (is_complex(type)) {
    const Number parts = cast(number, type);
    return parts.re.graph->emit(Op::make_complex, type, {parts.re, parts.im});
  }
  if (type == compute_type(type)) return converted(number.re, type);
  const Value single = rounded_to_odd(number.re, type);
  if (!detail::is_encoded(type)) return converted(single, type);
  return type == Type::tf32 ? to_tf32(single) : to_float8(single, type == Type::e4m3 ? e4m3 : e5m2);
}

Number cast(Number number, Type type) {
  if (is_complex(type)) return converted(Number{number.re, number.imaginary()}, real_type(type));
  const Value element = to_element(number, type);
  return type == Type::tf32 ? reinterpreted(element, Type::f32) : from_element(element, type);
}

float single_for(double number, Type type) {
  const auto bits = std::bit_cast<Bits>(number);
  const Bits odd = (bits | ((bits & bits_past_13) + bits_past_13)) & ~bits_past_13;
  return static_cast<float>(type == compute_type(type) ? number : std::bit_cast<double>(odd));
}

Number converted(Number number, Type part) {
  return {converted(number.re, part), number.im ? converted(number.im, part) : number.im};
}

}  // namespace headrace::ir
