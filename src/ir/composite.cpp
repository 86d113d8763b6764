#include "ir/composite.hpp"

namespace headrace::ir {
namespace {

Value either_part(Number a, Value (*test)(Value)) {
  if (!is_floating(a.re.type())) return a.re.graph->constant(Type::boolean, 0);
  return a.im ? test(a.re) | test(a.im) : test(a.re);
}

}  // namespace

Value extreme(Op op, Value a, Value b) {
  if (a.type() != Type::boolean) return operation(op, a, b);
  return op == Op::min ? a & b : a | b;
}

Value extreme_number(Op op, Value a, Value b) {
  return select(is_nan(a), b, select(is_nan(b), a, extreme(op, a, b)));
}

Value rounded(Op op, Value a) { return is_floating(a.type()) ? operation(op, a) : a; }

Value rounded_away(Value a) {
  if (!is_floating(a.type())) return a;
  const Value whole = operation(Op::trunc, a);
  return select(less_equal(a.like(0.5), abs(a - whole)),
                whole + operation(Op::copysign, a.like(1), a), whole);
}

Value complement(Value a) {
  return a.type() == Type::boolean ? is_false(a) : operation(Op::bit_not, a);
}

Value differ(Number a, Number b) {
  const Value re = not_equal(a.re, b.re);
  return a.im || b.im ? re | not_equal(a.imaginary(), b.imaginary()) : re;
}

Value has_nan(Number a) { return either_part(a, is_nan); }
Value has_infinity(Number a) { return either_part(a, is_infinite); }

Value sign_bit(Value a) {
  return less(is_floating(a.type()) ? operation(Op::copysign, a.like(1), a) : a, a.like(0));
}

Number sign(Number a) {
  if (a.im) {
    const Number scaled = a * Scale{a}.power(1);
    return select(is_nonzero(a), scaled / magnitude(scaled), a);
  }
  const Value zero = a.re.like(0);
  // Mesa crashes on the selections below for an i8.
  if (is_integer(zero.type()))
    return converted(less(zero, a.re), zero.type()) - converted(less(a.re, zero), zero.type());
  return select(less(zero, a.re), a.re.like(1), select(less(a.re, zero), a.re.like(-1), a.re));
}

Division floor_division(Value a, Value b) {
  const Value zero = a.like(0);
  const Value one = a.like(1);
  const Value cut = operation(Op::remainder, a, b);
  const Value is_low = not_equal(cut, zero) & (less(cut, zero) ^ less(b, zero));
  const Value remainder = select(is_low, cut + b, cut);
  if (!is_floating(a.type())) return {a / b - converted(is_low, a.type()), remainder};
  // This is a whole number but for its rounding.
  const Value near = (a - cut) / b - select(is_low, one, zero);
  const Value below = operation(Op::floor, near);
  const Value whole = select(less(a.like(0.5), near - below), below + one, below);
  const Value quotient = select(equal(near, zero), operation(Op::copysign, zero, a / b), whole);
  const Value is_ratio = equal(b, zero) | is_infinite(a) | is_infinite(b);
  return {select(is_ratio, a / b, quotient),
          select(equal(cut, zero), operation(Op::copysign, zero, b), remainder)};
}

Value integer_power(Value base, Value exponent) {
  const Value one = base.like(1);
  Value power = one;
  Value square = base;
  for (Index bit = 0; bit < 8 * size_of(base.type()); ++bit) {
    const Value shifted = operation(Op::shift_right, exponent, base.like(static_cast<double>(bit)));
    power = select(equal(shifted & one, one), power * square, power);
    square = square * square;
  }
  // Only 1 and -1 have whole inverses, and for those the sign bits change nothing.
  return select(less(exponent, base.like(0)) & not_equal(magnitude(base), one), base.like(0),
                power);
}

Value log_add_exp(Value a, Value b) {
  // Equal infinities have no difference.
  const Value gap = select(equal(a, b), a.like(0), abs(a - b));
  return operation(Op::max, a, b) + operation(Op::log1p, operation(Op::exp, -gap));
}

Value next_after(Value a, Value b, Type type) {
  const Value zero = a.like(0);
  Value next;
  if (type == a.type()) {
    const Value bits = reinterpreted(a, format_of(type).word);
    const Value one = bits.like(1);
    const Value moved = select(less(a, b) ^ less(a, zero), bits + one, bits - one);
    next = select(equal(a, zero), operation(Op::copysign, reinterpreted(one, type), b),
                  reinterpreted(moved, type));
  } else {
    // A step of over half a unit in the last place, and under one and a half, rounds to one.
    const bool is_f16 = type == Type::f16;
    const Value largest = a.like(is_f16 ? 65504 : 0x1.fep127);
    const Value step = operation(Op::max, abs(a) * a.like(is_f16 ? 0x1.01p-11 : 0x1.01p-8),
                                 a.like(is_f16 ? 0x3p-26 : 0x3p-135));
    next = select(is_infinite(a), operation(Op::copysign, largest, a),
                  select(less(a, b), a + step, a - step));
  }
  return select(is_nan(a) | is_nan(b), a + b, select(equal(a, b), b, next));
}

Value sigmoid(Value a) { return a.like(1) / (a.like(1) + operation(Op::exp, -a)); }

}  // namespace headrace::ir
