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
  return select(less(zero, a.re), a.re.like(1), select(less(a.re, zero), a.re.like(-1), a.re));
}

Value sigmoid(Value a) { return a.like(1) / (a.like(1) + operation(Op::exp, -a)); }

}  // namespace headrace::ir
