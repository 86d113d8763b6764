// No step overflows, underflows or cancels unless the result does. The inverse functions and tanh
// take the forms of Kahan, "Branch cuts for complex elementary functions" (1987).

#include "ir/elementary.hpp"

#include <cmath>
#include <numbers>

namespace headrace::ir {
namespace {

Value of(Op op, Value a) { return operation(op, a); }
Value angle(Value y, Value x) { return operation(Op::atan2, y, x); }
Value with_sign_of(Value size, Value sign) { return operation(Op::copysign, size, sign); }
Value is_zero(Value a) { return equal(a, a.like(0)); }

Value is_not_finite(Value a) { return is_nan(a - a); }

/// An integer power of 2^-fraction_bits.
Value epsilon_like(Value a, int power = 1) {
  return a.like(std::ldexp(1, -power * format_of(a.type()).fraction_bits));
}

Number square_root(Number z) {
  const Scale scale{z};
  const Number scaled = z * scale.power(1);
  const Value sum = select(is_infinite(z.im), abs(z.im), abs(scaled.re) + magnitude(scaled));
  const Value large = of(Op::sqrt, sum * sum.like(0.5)) * scale.power(-0.5);
  const Value small = select(is_zero(large) | is_infinite(z.im), z.im, z.im / (large + large));
  return select(less(z.re, z.re.like(0)), Number{abs(small), with_sign_of(large, z.im)},
                Number{large, small});
}

/// Whether e^x is near overflow. It is then taken as two factors of e^(x/2).
Value needs_two_factors(Value x) { return less(x.like(0.6 * format_of(x.type()).bias), x); }

/// (a cos(y) + i b sin(y)) * factor. A sine of 0 stays 0 though b is infinite.
Number turned(Value a, Value b, Value y, Value factor) {
  return {a * of(Op::cos, y) * factor,
          select(is_zero(y), y * with_sign_of(y.like(1), b), b * of(Op::sin, y) * factor)};
}

Number exponential(Number z) {
  const Value halves = needs_two_factors(z.re);
  const Value size = of(Op::exp, select(halves, z.re * z.re.like(0.5), z.re));
  // At -inf the result is 0 whatever the angle.
  const Value lacks_angle = equal(z.re, z.re.like(-HUGE_VAL)) & is_not_finite(z.im);
  const Number usual =
      turned(size, size, select(lacks_angle, size, z.im), select(halves, size, size.like(1)));
  return {select(is_infinite(z.re) & is_not_finite(z.im), size, usual.re), usual.im};
}

/// `op` is sinh or cosh. For large x, sinh(2x) and cosh(2x) are 2 cosh(x) times sinh(x) and
/// cosh(x).
Number hyperbolic(Op op, Number z) {
  const Value halves = needs_two_factors(abs(z.re));
  const Value x = select(halves, z.re * z.re.like(0.5), z.re);
  const Value s = of(Op::sinh, x);
  const Value c = of(Op::cosh, x);
  const Number usual = turned(op == Op::sinh ? s : c, op == Op::sinh ? c : s, z.im,
                              select(halves, c + c, c.like(1)));
  // With no angle, a factor of 0 still gives 0, and an infinite one an infinite real part.
  const Value stays_zero = is_not_finite(z.im) & is_zero(x);
  const Value stays_infinite = is_not_finite(z.im) & is_infinite(x);
  if (op == Op::sinh) return {select(stays_zero | stays_infinite, x, usual.re), usual.im};
  return {select(stays_infinite, c, usual.re), select(stays_zero, x, usual.im)};
}

Number hyperbolic_tangent(Number z) {
  const Value one = z.re.like(1);
  // Beyond the limit the real part is 1 in any type, and the imaginary part falls as e^(-2|x|).
  const Value limit = z.re.like(20);
  const Value x = with_sign_of(operation(Op::min, abs(z.re), limit), z.re);
  const Value excess = abs(x) - abs(z.re);
  const Value t = of(Op::tan, select(is_infinite(z.re), with_sign_of(one, z.im), z.im));
  const Value secant_squared = one + t * t;
  const Value s = of(Op::sinh, x);
  const Number near =
      Number{secant_squared * of(Op::cosh, x) * s, t} / (one + secant_squared * s * s);
  return {select(is_zero(z.re), z.re, near.re),
          select(is_zero(z.im), z.im, near.im * of(Op::exp, excess + excess))};
}

Number logarithm(Number z) {
  const Scale scale{z};
  const Value size = magnitude(z * scale.power(1));
  // Near the unit circle |z|^2 - 1 cancels, so each square is carried with its rounding error.
  const Value a = larger_part(z);
  const Value b = operation(Op::min, abs(z.re), abs(z.im));
  const Value aa = a * a;
  const Value bb = b * b;
  const Value excess = (aa - a.like(1) + bb) + (fma(a, a, -aa) + fma(b, b, -bb));
  const Value is_near = less(a.like(0.5), aa + bb) & less(aa + bb, a.like(2));
  return {
      select(is_near, of(Op::log1p, excess) * a.like(0.5), of(Op::log, size) - scale.logarithm()),
      angle(z.im, z.re)};
}

Number exponential_less_one(Number z) {
  const Number whole = exponential(z);
  const Value half_sine = of(Op::sin, z.im * z.im.like(0.5));
  const Value near = of(Op::expm1, z.re) * of(Op::cos, z.im) - z.re.like(2) * half_sine * half_sine;
  // The Array API wants +0 of -0.
  return {select(less(abs(z.re), z.re.like(1)), near + near.like(0), whole.re - z.re.like(1)),
          whole.im};
}

Number logarithm_of_one_plus(Number z) {
  const Number whole = logarithm(z + z.re.like(1));
  const Value near = of(Op::log1p, z.re * (z.re + z.re.like(2)) + z.im * z.im) * z.re.like(0.5);
  return {select(less(larger_part(z), z.re.like(0.5)), near, whole.re), whole.im};
}

/// asin, acos or acosh. Each is an angle and a logarithm.
Number inverse_by_roots(Op op, Number given) {
  const Value one = given.re.like(1);
  // Far from 0 the angle does not depend on |z|, and the logarithm is that of 2|z|.
  const Value is_far =
      less(epsilon_like(one, -1), abs(given.re)) | less(epsilon_like(one, -1), abs(given.im));
  const Number far = logarithm(given);
  const Value far_size = far.re + one.like(std::numbers::ln2);
  const Number below = square_root(op == Op::acosh ? given - one : one - given);
  const Number above = square_root(one + given);
  const auto size = [&](Value near, Value sign) {
    return select(is_far, with_sign_of(far_size, sign), of(Op::asinh, near));
  };
  if (op == Op::asin) {
    return {select(is_zero(given.re), given.re,
                   angle(given.re, select(is_far, abs(given.im), (below * above).re))),
            size((conjugate(below) * above).im, given.im)};
  }
  // On the imaginary axis the angle is a right one, even if the other part is NaN.
  const Value half_angle =
      select(is_zero(given.re) & is_nan(given.im), one.like(std::numbers::pi / 4),
             angle(op == Op::acos ? below.re : below.im, above.re));
  const Value turn = select(is_far, op == Op::acos ? abs(far.im) : far.im, half_angle + half_angle);
  if (op == Op::acos) return {turn, size((conjugate(above) * below).im, -given.im)};
  return {size((conjugate(below) * above).re, one), turn};
}

Number hyperbolic_arctangent(Number z) {
  const Value one = z.re.like(1);
  const Value half = z.re.like(0.5);
  const Value x = abs(z.re);
  const Value y = abs(z.im);
  const Value usual = of(Op::log1p, x.like(4) * x / ((one - x) * (one - x) + y * y)) * x.like(0.25);
  // y^2 may underflow beside the pole, and overflow far from it, where the real part is that of
  // 1/z.
  const Value at_pole = (one.like(std::numbers::ln2) - of(Op::log, y)) * half;
  const Value half_size = magnitude(z * half);
  const Value far =
      select(is_infinite(half_size), x.like(0), x * x.like(0.25) / half_size / half_size);
  const Value is_far = less(epsilon_like(one, -1), half_size);
  const Value re =
      select(is_far, far, select(equal(x, one) & less(y, epsilon_like(y)), at_pole, usual));
  const Value im = select(is_far & equal(y, y), with_sign_of(one.like(std::numbers::pi), z.im),
                          angle(z.im + z.im, (one - x) * (one + x) - y * y));
  return {select(is_zero(x), z.re, with_sign_of(re, z.re)), im * half};
}

}  // namespace

Number elementary(Op op, Number a) {
  if (!a.im) return of(op, a.re);
  switch (op) {
    case Op::sqrt: return square_root(a);
    case Op::exp: return exponential(a);
    case Op::exp2: return exponential(a * a.re.like(std::numbers::ln2));
    case Op::expm1: return exponential_less_one(a);
    case Op::log1p: return logarithm_of_one_plus(a);
    case Op::rint: return {of(op, a.re), of(op, a.im)};
    case Op::log: return logarithm(a);
    case Op::log2: return logarithm(a) * a.re.like(std::numbers::log2e);
    case Op::log10: return logarithm(a) * a.re.like(std::numbers::log10e);
    case Op::sin: return over_i(hyperbolic(Op::sinh, times_i(a)));
    case Op::cos: return hyperbolic(Op::cosh, times_i(a));
    case Op::tan: return over_i(hyperbolic_tangent(times_i(a)));
    case Op::sinh:
    case Op::cosh: return hyperbolic(op, a);
    case Op::tanh: return hyperbolic_tangent(a);
    case Op::asin:
    case Op::acos:
    case Op::acosh: return inverse_by_roots(op, a);
    case Op::atan: return over_i(hyperbolic_arctangent(times_i(a)));
    case Op::asinh: return over_i(inverse_by_roots(Op::asin, times_i(a)));
    default: return hyperbolic_arctangent(a);
  }
}

Number power(Number base, Number exponent) {
  if (!exponent.im && exponent.re.id == exponent.re.like(2).id) return base * base;
  if (!base.im && !exponent.im) return operation(Op::pow, base.re, exponent.re);
  base.im = base.imaginary();
  const Value zero = base.re.like(0);
  const Value nan = zero.like(NAN);
  const Number of_zero = select(less(zero, exponent.re), Number{zero, zero}, Number{nan, nan});
  const Number usual = select(is_nonzero(base), exponential(exponent * logarithm(base)), of_zero);
  return select(is_nonzero(exponent), usual, Number{zero.like(1)});
}

}  // namespace headrace::ir
