#include "lang/functions.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ir/composite.hpp"
#include "ir/elementary.hpp"

namespace headrace::lang {
namespace {

using ir::Number;
using ir::Op;

template <Op op>
Number unary(const Numbers& x) {
  return elementary(op, x[0]);
}

template <Op op>
Number binary(const Numbers& x) {
  return operation(op, x[0].re, x[1].re);
}

template <Op op>
Number swapped(const Numbers& x) {
  return operation(op, x[1].re, x[0].re);
}

template <Op op>
Number whole(const Numbers& x) {
  return rounded(op, x[0].re);
}

template <ir::Value (*function)(ir::Value)>
Number of_real(const Numbers& x) {
  return function(x[0].re);
}

template <ir::Value (*function)(Op, ir::Value, ir::Value), Op op>
Number of_two(const Numbers& x) {
  return function(op, x[0].re, x[1].re);
}

using enum Domain;
using X = const Numbers&;

// clang-format off
constexpr Function functions[] = {
    {"+", 1, arithmetic, [](X x) { return x[0]; }},
    {"-", 1, arithmetic, [](X x) { return -x[0]; }},
    {"+", 2, arithmetic, [](X x) { return x[0] + x[1]; }},
    {"-", 2, arithmetic, [](X x) { return x[0] - x[1]; }},
    {"*", 2, arithmetic, [](X x) { return x[0] * x[1]; }},
    {"/", 2, arithmetic, [](X x) { return x[0] / x[1]; }},
    {"%", 2, reals, binary<Op::remainder>},
    {"~", 1, bits, of_real<ir::complement>},
    {"&", 2, bits, binary<Op::bit_and>},
    {"|", 2, bits, binary<Op::bit_or>},
    {"^", 2, bits, binary<Op::bit_xor>},
    {"<<", 2, shift, binary<Op::shift_left>},
    {">>", 2, shift, binary<Op::shift_right>},
    {"<", 2, ordered, binary<Op::less>},
    {"<=", 2, ordered, binary<Op::less_equal>},
    {">", 2, ordered, swapped<Op::less>},
    {">=", 2, ordered, swapped<Op::less_equal>},
    {"==", 2, any, [](X x) -> Number { return is_false(differ(x[0], x[1])); }},
    {"!=", 2, any, [](X x) -> Number { return differ(x[0], x[1]); }},
    {"!", 1, truth, of_real<ir::complement>},
    {"&&", 2, truth, binary<Op::bit_and>},
    {"||", 2, truth, binary<Op::bit_or>},
    {"?", 3, choice, [](X x) { return select(x[0].re, x[1], x[2]); }},

    {"abs", 1, arithmetic, [](X x) -> Number { return magnitude(x[0]); }},
    {"sign", 1, arithmetic, [](X x) { return sign(x[0]); }},
    {"square", 1, arithmetic, [](X x) { return x[0] * x[0]; }},
    {"real", 1, any, [](X x) -> Number { return x[0].re; }},
    {"imag", 1, any, [](X x) -> Number { return x[0].imaginary(); }},
    {"conj", 1, any, [](X x) { return conjugate(x[0]); }},
    {"isnan", 1, any, [](X x) -> Number { return has_nan(x[0]); }},
    {"isinf", 1, any, [](X x) -> Number { return has_infinity(x[0]); }},
    {"isfinite", 1, any, [](X x) -> Number { return is_false(has_nan(x[0]) | has_infinity(x[0])); }},

    {"min", 2, ordered, of_two<ir::extreme, Op::min>},
    {"max", 2, ordered, of_two<ir::extreme, Op::max>},
    {"fmin", 2, ordered, of_two<ir::extreme_number, Op::min>},
    {"fmax", 2, ordered, of_two<ir::extreme_number, Op::max>},
    {"clamp", 3, ordered,
     [](X x) -> Number { return extreme(Op::min, extreme(Op::max, x[0].re, x[1].re), x[2].re); }},
    {"floor", 1, ordered, whole<Op::floor>},
    {"ceil", 1, ordered, whole<Op::ceil>},
    {"trunc", 1, ordered, whole<Op::trunc>},
    {"rint", 1, ordered, whole<Op::rint>},
    {"round", 1, ordered, of_real<ir::rounded_away>},
    {"signbit", 1, ordered, of_real<ir::sign_bit>},

    {"sqrt", 1, floating, unary<Op::sqrt>},
    {"exp", 1, floating, unary<Op::exp>},
    {"log", 1, floating, unary<Op::log>},
    {"log2", 1, floating, unary<Op::log2>},
    {"log10", 1, floating, unary<Op::log10>},
    {"sin", 1, floating, unary<Op::sin>},
    {"cos", 1, floating, unary<Op::cos>},
    {"tan", 1, floating, unary<Op::tan>},
    {"sinh", 1, floating, unary<Op::sinh>},
    {"cosh", 1, floating, unary<Op::cosh>},
    {"tanh", 1, floating, unary<Op::tanh>},
    {"asin", 1, floating, unary<Op::asin>},
    {"acos", 1, floating, unary<Op::acos>},
    {"atan", 1, floating, unary<Op::atan>},
    {"asinh", 1, floating, unary<Op::asinh>},
    {"acosh", 1, floating, unary<Op::acosh>},
    {"atanh", 1, floating, unary<Op::atanh>},
    {"rsqrt", 1, floating, [](X x) { return x[0].re.like(1) / elementary(Op::sqrt, x[0]); }},
    {"pow", 2, floating, [](X x) { return power(x[0], x[1]); }},
    {"arg", 1, floating,
     [](X x) -> Number { return operation(Op::atan2, x[0].imaginary(), x[0].re); }},
    {"fma", 3, floating, [](X x) { return fma(x[0], x[1], x[2]); }},

    {"cbrt", 1, real_floating, unary<Op::cbrt>},
    {"exp2", 1, real_floating, unary<Op::exp2>},
    {"expm1", 1, real_floating, unary<Op::expm1>},
    {"log1p", 1, real_floating, unary<Op::log1p>},
    {"erf", 1, real_floating, unary<Op::erf>},
    {"erfc", 1, real_floating, unary<Op::erfc>},
    {"fabs", 1, real_floating, unary<Op::abs>},
    {"sigmoid", 1, real_floating, of_real<ir::sigmoid>},
    {"atan2", 2, real_floating, binary<Op::atan2>},
    {"hypot", 2, real_floating, binary<Op::hypot>},
    {"copysign", 2, real_floating, binary<Op::copysign>},
    {"fmod", 2, real_floating, binary<Op::remainder>},
    {"complex", 2, real_floating, [](X x) { return Number{x[0].re, x[1].re}; }},
};
// clang-format on

const Function* named(std::string_view name) {
  const Function* const found = std::ranges::find(functions, name, &Function::name);
  return found == std::end(functions) ? nullptr : found;
}

}  // namespace

const Function* find_function(std::string_view name, int arity) {
  for (const Function& function : functions) {
    if (function.name == name && function.arity == arity) return &function;
  }
  return nullptr;
}

std::string why_no_function(std::string_view name, int arity) {
  if (const Function* const function = named(name)) {
    return fmt::format("{} takes {} argument{}, but has {}", name, function->arity,
                       function->arity == 1 ? "" : "s", arity);
  }
  const std::string_view generic = name.substr(0, name.size() - 1);
  if (name.ends_with('f') && named(generic))
    return fmt::format("there is no {}: {} takes every type", name, generic);
  return fmt::format("there is no function {:.40}", name);
}

}  // namespace headrace::lang
