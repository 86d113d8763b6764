#include "ir/number.hpp"

#include <cmath>

namespace headrace::ir {
namespace {

constexpr double shrinking_factor = 0x1p-4;
constexpr double growing_factor = 0x1p64;

Value multiply_add(Value a, Value b, Value c) {
  if (!a || !b) return c;
  return c ? fma(a, b, c) : a * b;
}

}  // namespace

Number operator-(Number a) { return {-a.re, a.im ? -a.im : a.im}; }

Number operator+(Number a, Number b) {
  return {a.re + b.re, a.im && b.im ? a.im + b.im : a.im ? a.im : b.im};
}

Number operator-(Number a, Number b) {
  return {a.re - b.re, a.im && b.im ? a.im - b.im : b.im ? -b.im : a.im};
}

Number operator*(Number a, Number b) {
  if (a.im && b.im) return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  return {a.re * b.re, a.im ? a.im * b.re : b.im ? a.re * b.im : Value{}};
}

// Smith's method, which does not square the parts.
Number operator/(Number a, Number b) {
  if (!b.im) return {a.re / b.re, a.im ? a.im / b.re : a.im};
  a.im = a.imaginary();
  const Scale above{a};
  const Scale below{b};
  const Value turns = less(abs(b.re), abs(b.im));
  a = select(turns, over_i(a), a) * above.power(1);
  b = select(turns, over_i(b), b) * below.power(1);
  const Value ratio = select(equal(b.im, b.im.like(0)), b.im, b.im / b.re);
  return Number{a.re + a.im * ratio, a.im - a.re * ratio} / (b.re + b.im * ratio) *
         (below.power(1) * above.power(-1));
}

Number fma(Number a, Number b, Number c) {
  return {multiply_add(a.re, b.re, multiply_add(conjugate(a).im, b.im, c.re)),
          multiply_add(a.re, b.im, multiply_add(a.im, b.re, c.im))};
}

Number select(Value condition, Number chosen, Number otherwise) {
  const Value re = select(condition, chosen.re, otherwise.re);
  if (!chosen.im && !otherwise.im) return re;
  return {re, select(condition, chosen.imaginary(), otherwise.imaginary())};
}

Number conjugate(Number a) { return {a.re, a.im ? -a.im : a.im}; }
Number times_i(Number z) { return {-z.im, z.re}; }
Number over_i(Number z) { return {z.im, -z.re}; }

Value magnitude(Number a) {
  if (a.im) return operation(Op::hypot, a.re, a.im);
  return is_unsigned_integer(a.re.type()) ? a.re : abs(a.re);
}

Value is_nonzero(Number a) {
  const Value re = converted(a.re, Type::boolean);
  return a.im ? re | converted(a.im, Type::boolean) : re;
}

Value larger_part(Number a) { return a.im ? operation(Op::max, abs(a.re), abs(a.im)) : abs(a.re); }

Scale::Scale(Number z) : like_{z.re} {
  const int bias = format_of(z.re.type()).bias;
  const Value size = larger_part(z);
  is_large_ = less(size.like(std::ldexp(1, bias - 2)), size);
  is_small_ = less(size, size.like(std::ldexp(1, 32 - bias)));
}

Value Scale::choose(double if_large, double if_small, double otherwise) const {
  return select(is_large_, like_.like(if_large),
                select(is_small_, like_.like(if_small), like_.like(otherwise)));
}

Value Scale::power(double exponent) const {
  return choose(std::pow(shrinking_factor, exponent), std::pow(growing_factor, exponent), 1);
}

Value Scale::logarithm() const {
  return choose(std::log(shrinking_factor), std::log(growing_factor), 0);
}

}  // namespace headrace::ir
