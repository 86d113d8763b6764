#include "array/functions.hpp"

#include "ir/composite.hpp"
#include "ir/elementary.hpp"
#include "ir/special.hpp"

namespace headrace::array {
namespace {

using ir::Number;
using ir::Op;
using X = const Numbers&;

struct Definition {
  Elementwise function;
  Signature signature;
  int cost;
  Number (*lower)(X x, Type type);
};

bool is_bool(X x) { return x[0].re.type() == Type::boolean; }

template <Op op>
Number elementary(X x, Type /*type*/) {
  return ir::elementary(op, x[0]);
}

template <Op op>
Number binary(X x, Type /*type*/) {
  return operation(op, x[0].re, x[1].re);
}

template <Op op>
Number swapped(X x, Type /*type*/) {
  return operation(op, x[1].re, x[0].re);
}

template <Op op>
Number whole(X x, Type /*type*/) {
  return x[0].im ? ir::elementary(op, x[0]) : rounded(op, x[0].re);
}

Number power_of(X x, Type type) {
  return is_floating(type) ? power(x[0], x[1]) : integer_power(x[0].re, x[1].re);
}

#define GIVES(...) \
  []([[maybe_unused]] X x, [[maybe_unused]] Type type) -> Number { return __VA_ARGS__; }

using F = Elementwise;
using enum Takes;
using enum Gives;

// In the enumeration's order.
// clang-format off
constexpr Definition definitions[] = {
    {F::abs, {anything, part}, 1, GIVES(is_bool(x) ? x[0].re : magnitude(x[0]))},
    {F::acos, {floating, same}, 20, elementary<Op::acos>},
    {F::acosh, {floating, same}, 30, elementary<Op::acosh>},
    {F::angle, {floating, part}, 30, GIVES(operation(Op::atan2, x[0].imaginary(), x[0].re))},
    {F::asin, {floating, same}, 20, elementary<Op::asin>},
    {F::asinh, {floating, same}, 30, elementary<Op::asinh>},
    {F::atan, {floating, same}, 20, elementary<Op::atan>},
    {F::atanh, {floating, same}, 30, elementary<Op::atanh>},
    {F::bitwise_invert, {bits, same}, 1, GIVES(complement(x[0].re))},
    {F::cbrt, {real_floating, same}, 20, elementary<Op::cbrt>},
    {F::ceil, {not_complex, same}, 1, whole<Op::ceil>},
    {F::conj, {anything, same}, 1, GIVES(conjugate(x[0]))},
    {F::cos, {floating, same}, 20, elementary<Op::cos>},
    {F::cosh, {floating, same}, 20, elementary<Op::cosh>},
    {F::exp, {floating, same}, 10, elementary<Op::exp>},
    {F::exp2, {floating, same}, 10, elementary<Op::exp2>},
    {F::expm1, {floating, same}, 20, elementary<Op::expm1>},
    {F::fabs, {real_floating, same}, 1, elementary<Op::abs>},
    {F::floor, {not_complex, same}, 1, whole<Op::floor>},
    {F::imag, {anything, part}, 0, GIVES(x[0].imaginary())},
    {F::isfinite, {anything, boolean}, 3, GIVES(is_false(has_nan(x[0]) | has_infinity(x[0])))},
    {F::isinf, {anything, boolean}, 2, GIVES(has_infinity(x[0]))},
    {F::isnan, {anything, boolean}, 1, GIVES(has_nan(x[0]))},
    {F::log, {floating, same}, 20, elementary<Op::log>},
    {F::log10, {floating, same}, 20, elementary<Op::log10>},
    {F::log1p, {floating, same}, 20, elementary<Op::log1p>},
    {F::log2, {floating, same}, 20, elementary<Op::log2>},
    {F::logical_not, {truths, same}, 1, GIVES(is_false(x[0].re))},
    {F::negative, {not_bool, same}, 1, GIVES(-x[0])},
    {F::positive, {not_bool, same}, 0, GIVES(x[0])},
    {F::real, {anything, part}, 0, GIVES(x[0].re)},
    {F::reciprocal, {numbers, same}, 8, GIVES(Number{x[0].re.like(1)} / x[0])},
    {F::rint, {floating, same}, 1, whole<Op::rint>},
    {F::round, {anything, same}, 1, whole<Op::rint>},
    {F::sign, {not_bool, same}, 4, GIVES(select(is_nonzero(x[0]), sign(x[0]), x[0].re.like(0)))},
    {F::signbit, {real_floating, boolean}, 2, GIVES(sign_bit(x[0].re))},
    {F::sin, {floating, same}, 20, elementary<Op::sin>},
    {F::sinh, {floating, same}, 20, elementary<Op::sinh>},
    {F::sqrt, {floating, same}, 8, elementary<Op::sqrt>},
    {F::square, {numbers, same}, 1, GIVES(x[0] * x[0])},
    {F::tan, {floating, same}, 30, elementary<Op::tan>},
    {F::tanh, {floating, same}, 20, elementary<Op::tanh>},
    {F::trunc, {not_complex, same}, 1, whole<Op::trunc>},

    {F::digamma, {real_ratio, same}, 80, GIVES(digamma(x[0].re))},
    {F::entr, {real_ratio, same}, 25, GIVES(entr(x[0].re))},
    {F::erf, {real_ratio, same}, 25, elementary<Op::erf>},
    {F::erfc, {real_ratio, same}, 45, elementary<Op::erfc>},
    {F::erfinv, {real_ratio, same}, 55, GIVES(erfinv(x[0].re))},
    {F::expit, {real_ratio, same}, 22, GIVES(expit(x[0].re))},
    {F::gammaln, {real_ratio, same}, 100, GIVES(gammaln(x[0].re))},
    {F::logit, {real_ratio, same}, 40, GIVES(logit(x[0].re))},
    {F::ndtr, {real_ratio, same}, 55, GIVES(ndtr(x[0].re))},
    {F::ndtri, {real_ratio, same}, 70, GIVES(ndtri(x[0].re))},

    {F::add, {anything, same}, 1, GIVES(is_bool(x) ? x[0].re | x[1].re : x[0] + x[1])},
    {F::atan2, {real_floating, same}, 30, binary<Op::atan2>},
    {F::bitwise_and, {bits, same}, 1, binary<Op::bit_and>},
    {F::bitwise_left_shift, {integers, same}, 2, binary<Op::shift_left>},
    {F::bitwise_or, {bits, same}, 1, binary<Op::bit_or>},
    {F::bitwise_right_shift, {integers, same}, 2, binary<Op::shift_right>},
    {F::bitwise_xor, {bits, same}, 1, binary<Op::bit_xor>},
    {F::copysign, {real_floating, same}, 1, binary<Op::copysign>},
    {F::divide, {ratio, same}, 8, GIVES(x[0] / x[1])},
    {F::equal, {anything, boolean}, 1, GIVES(is_false(differ(x[0], x[1])))},
    {F::floor_divide, {real_numbers, same}, 50, GIVES(floor_division(x[0].re, x[1].re).quotient)},
    {F::fmax, {not_complex, same}, 4, GIVES(extreme_number(Op::max, x[0].re, x[1].re))},
    {F::fmin, {not_complex, same}, 4, GIVES(extreme_number(Op::min, x[0].re, x[1].re))},
    {F::fmod, {real_numbers, same}, 30, binary<Op::remainder>},
    {F::greater, {not_complex, boolean}, 1, swapped<Op::less>},
    {F::greater_equal, {not_complex, boolean}, 1, swapped<Op::less_equal>},
    {F::hypot, {real_floating, same}, 20, binary<Op::hypot>},
    {F::less, {not_complex, boolean}, 1, binary<Op::less>},
    {F::less_equal, {not_complex, boolean}, 1, binary<Op::less_equal>},
    {F::logaddexp, {real_floating, same}, 40, GIVES(log_add_exp(x[0].re, x[1].re))},
    {F::logical_and, {truths, same}, 1, binary<Op::bit_and>},
    {F::logical_or, {truths, same}, 1, binary<Op::bit_or>},
    {F::logical_xor, {truths, same}, 1, binary<Op::bit_xor>},
    {F::maximum, {not_complex, same}, 2, GIVES(extreme(Op::max, x[0].re, x[1].re))},
    {F::minimum, {not_complex, same}, 2, GIVES(extreme(Op::min, x[0].re, x[1].re))},
    {F::multiply, {anything, same}, 1, GIVES(is_bool(x) ? x[0].re & x[1].re : x[0] * x[1])},
    {F::nextafter, {real_floating, same}, 10, GIVES(next_after(x[0].re, x[1].re, type))},
    {F::not_equal, {anything, boolean}, 1, GIVES(differ(x[0], x[1]))},
    {F::pow, {numbers, same}, 60, power_of},
    {F::remainder, {real_numbers, same}, 35, GIVES(floor_division(x[0].re, x[1].re).remainder)},
    {F::subtract, {not_bool, same}, 1, GIVES(x[0] - x[1])},

    {F::rel_entr, {real_ratio, same}, 55, GIVES(rel_entr(x[0].re, x[1].re))},
    {F::xlogy, {real_ratio, same}, 25, GIVES(xlogy(x[0].re, x[1].re))},

    {F::where, {anything, same}, 1, GIVES(select(x[0].re, x[1], x[2]))},
    {F::cast, {anything, same}, 1, GIVES(x[0])},
};
// clang-format on

#undef GIVES

constexpr bool are_in_order() {
  for (std::size_t k = 0; k < std::size(definitions); ++k) {
    if (static_cast<std::size_t>(definitions[k].function) != k) return false;
  }
  return true;
}
static_assert(are_in_order());

const Definition& definition_of(Elementwise function) {
  return definitions[static_cast<std::size_t>(function)];
}

}  // namespace

Signature signature_of(Elementwise function) { return definition_of(function).signature; }

int arity_of(Elementwise function) {
  return function == F::where ? 3 : function >= F::add && function != F::cast ? 2 : 1;
}

Number lower(Elementwise function, const Numbers& arguments, Type type) {
  return definition_of(function).lower(arguments, type);
}

bool keeps_reals(Elementwise function) {
  return function == F::multiply || function == F::divide || function == F::pow ||
         function == F::where;
}

double cost_of(Elementwise function, Type type) {
  const int cost = definition_of(function).cost;
  return cost * (is_complex(type) ? 4 : 1) * (real_type(type) == Type::f64 ? 2 : 1);
}

}  // namespace headrace::array

namespace headrace {

std::string_view name_of(Elementwise function) {
#define HEADRACE_NAME(name) #name,
  constexpr std::array names{HEADRACE_FUNCTIONS(HEADRACE_NAME) "where", "astype"};
#undef HEADRACE_NAME
  return names.at(static_cast<std::size_t>(function));
}

}  // namespace headrace
