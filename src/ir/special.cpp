// A program has no branches, so it computes every case of a function and selects one. The cases
// therefore share their logarithm and their division: the arguments are selected, not the results.

#include "ir/special.hpp"

#include <numbers>

#include "ir/number.hpp"
#include "ir/special_series.hpp"

namespace headrace::ir {
namespace {

Value log_of(Value x) { return operation(Op::log, x); }

template <std::size_t singles, std::size_t doubles>
Value evaluated(const series::Polynomial<singles, doubles>& polynomial, Value x) {
  using Terms = std::span<const double>;
  const Value t = polynomial.centre == 0 ? x : x - x.like(polynomial.centre);
  Value sum;
  for (const double term :
       x.type() == Type::f32 ? Terms{polynomial.for_f32} : Terms{polynomial.for_f64})
    sum = sum ? fma(sum, t, x.like(term)) : x.like(term);
  return sum;
}

/// What `like` loses of the number high + low.
Value rounding_error(Value x, double high, double low) {
  return x.like(x.type() == Type::f32 ? high - static_cast<float>(high) : low);
}

/// erfinv(x) / x is smooth in w = -log(1 - x^2), and near sqrt(w) for large w. The variable is that
/// of Giles, "Approximating the erfinv function" (2011). An x has w under 37, but a tail
/// probability goes up to 745.
Value erfinv_ratio(Value w, bool has_far_tail) {
  const Value s = operation(Op::sqrt, w);
  Value tail = evaluated(series::erfinv_tail, s);
  if (has_far_tail)
    tail =
        select(less(s, s.like(6.125)), tail, s * evaluated(series::erfinv_far_tail, s.like(1) / s));
  return select(less(w, w.like(6.25)), evaluated(series::erfinv_centre, w), tail);
}

/// For x over -0.75. Under 4.25, the recurrence takes x to 2 + t, where the function has a root.
Value gammaln_above_poles(Value x) {
  const Value one = x.like(1);
  const Value n = operation(Op::floor, x + x.like(0.75));
  const Value t = x - n;
  const auto is_under = [&](double bound) { return less(n, x.like(bound)); };
  const Value divisor = select(is_under(1), abs(fma(x, x, x)), x);
  const Value factor = (x - one) * select(is_under(4), one, x - x.like(2));
  const Value is_reduced = is_under(5);
  const Value logarithm =
      log_of(select(is_under(2), divisor, select(is_reduced, select(is_under(3), one, factor), x)));
  const Value reduced =
      fma(t, evaluated(series::log_gamma_near_2, t), select(is_under(2), -logarithm, logarithm));
  const Value inverse = one / x;
  constexpr double constant = 0.41893853320467274178;  // (log(2 pi) - 1) / 2
  const Value rest =
      fma(inverse, evaluated(series::stirling_rest, inverse * inverse), x.like(constant));
  return select(is_reduced, reduced, fma(x - x.like(0.5), logarithm - one, rest));
}

/// For x of 0 or more. Under 1 it is digamma(x + 1) - 1/x.
Value digamma_above_poles(Value x) {
  const Value zero = x.like(0);
  const Value one = x.like(1);
  const Value inverse = one / x;
  const Value is_shifted = less(x, one);
  const Value z = select(is_shifted, x + one, x);
  const auto [high, low] = series::digamma_root;
  const Value distance = z - x.like(high) - rounding_error(x, high, low);
  const Value near = fma(distance, evaluated(series::digamma_over_distance, z),
                         select(is_shifted, -inverse, zero));
  const Value rest = fma(inverse, evaluated(series::digamma_rest, inverse * inverse), x.like(0.5));
  return select(less(x, x.like(2)), near, fma(-inverse, rest, log_of(x)));
}

}  // namespace

Value erfinv(Value x) {
  const Value one = x.like(1);
  const Value ratio = erfinv_ratio(-log_of(fma(-x, x, one)), false);
  return x * select(equal(abs(x), one), x.like(HUGE_VAL), ratio);
}

// erfc magnifies the rounding error of its argument t by 2 t^2, so that error is corrected for.
Value ndtr(Value x) {
  constexpr double high = std::numbers::sqrt2 / 2;
  constexpr double low = -4.833646656726457e-17;
  const Value held = operation(Op::min, operation(Op::max, -x, x.like(-40)), x.like(40));
  const Value t = held * x.like(high);
  const Value error = fma(held, rounding_error(x, high, low), fma(held, x.like(high), -t));
  return operation(Op::erfc, t) * fma(-operation(Op::max, t, x.like(0)), error, x.like(0.5));
}

Value ndtri(Value p) {
  const Value one = p.like(1);
  const Value w = -log_of(p.like(4) * p * (one - p));
  return (p + p - one) * p.like(std::numbers::sqrt2) * erfinv_ratio(w, true);
}

// gamma(x) gamma(-x) = -pi / (x sin(pi x))
Value gammaln(Value x) {
  const Value is_reflected = less_equal(x, x.like(-0.75));
  const Value direct = gammaln_above_poles(select(is_reflected, -x, x));
  const Value r = x - operation(Op::rint, x);
  const Value reflected = -log_of(abs(x * r * evaluated(series::sinc, r * r))) - direct;
  return select(is_reflected,
                select(equal(r, x.like(0)), x.like(HUGE_VAL), select(is_infinite(x), x, reflected)),
                direct);
}

// digamma(x) = digamma(1 - x) - pi cot(pi x)
Value digamma(Value x) {
  const Value zero = x.like(0);
  const Value one = x.like(1);
  const Value is_reflected = less(x, zero);
  const Value direct = digamma_above_poles(select(is_reflected, one - x, x));
  const Value r = x - operation(Op::rint, x);
  const Value cotangent = fma(r * x.like(-4), r, one) * evaluated(series::cotangent, r * r) / r;
  return select(is_reflected, select(equal(r, zero), x.like(NAN), direct - cotangent), direct);
}

// The exponential cannot overflow, so the result reaches the subnormals.
Value expit(Value x) {
  const Value one = x.like(1);
  const Value small = operation(Op::exp, -abs(x));
  return select(less(x, x.like(0)), small, one) / (one + small);
}

// log((1 - q) / q) for the nearer tail q. As log1p it does not cancel near 1/2.
Value logit(Value p) {
  const Value one = p.like(1);
  const Value tail = operation(Op::min, p, one - p) + p.like(0);  // which is never -0
  const Scale scale{tail};
  const Value q = tail * scale.power(1);
  const Value size = operation(Op::log1p, (one - (q + q)) / q) + scale.logarithm();
  return operation(Op::copysign, size, p - p.like(0.5));
}

Value xlogy(Value x, Value y) {
  const Value zero = x.like(0);
  return select(equal(x, zero) & equal(y, y), zero, x * log_of(y));
}

Value entr(Value x) {
  const Value zero = x.like(0);
  return select(less(x, zero), x.like(-HUGE_VAL), select(equal(x, zero), zero, -x * log_of(x)));
}

// With r the rounded x / y, x log(x / y) is x log r + (x - r y), which keeps its digits near r = 1.
// A ratio beyond the type's range is scaled into it.
Value rel_entr(Value x, Value y) {
  const Value zero = x.like(0);
  const int bias = format_of(x.type()).bias;
  const int reach = bias / 2 - 1;
  const int shift = bias * 5 / 8;
  const auto two_to = [&](int exponent) { return x.like(std::ldexp(1, exponent)); };
  const Value is_finite = less(operation(Op::max, x, y), x.like(HUGE_VAL));
  const Value is_large = less(y * two_to(reach), x * two_to(-reach)) & is_finite;
  const Value is_small = less(x * two_to(reach), y * two_to(-reach)) & is_finite;
  const auto scale = [&](int exponent) {
    return select(is_large, two_to(-exponent), select(is_small, two_to(exponent), two_to(0)));
  };
  const Value ratio = x * scale(shift) / (y * scale(-shift));
  const Value lost = x.like(2 * shift * std::numbers::ln2);
  const Value logarithm = log_of(ratio);
  const Value far = x * (logarithm + select(is_large, lost, -lost));
  const Value inside =
      select(is_large | is_small | is_false(is_finite), far, fma(x, logarithm, fma(-ratio, y, x)));
  const Value is_outside = less_equal(operation(Op::min, x, y), zero);
  const Value outside = select(equal(x, zero) & less_equal(zero, y), zero, x.like(HUGE_VAL));
  return select(is_outside, outside, inside);
}

}  // namespace headrace::ir
