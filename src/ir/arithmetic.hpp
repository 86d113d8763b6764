#pragma once

// What each operation means. kernels/fused/arithmetic.h says the same for a GPU.

#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>

#include "ir/program.hpp"

namespace headrace::ir {

/// Arithmetic in this type wraps round, and is not promoted to int.
template <class Integer>
using Wrapping = std::make_unsigned_t<std::common_type_t<Integer, int>>;

/// An integer wraps. A real is cut towards zero and held to the range, and NaN becomes 0.
template <class To, class From>
To convert(From value) {
  if constexpr (std::is_same_v<To, bool>) {
    return value != From{};
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    using Limits = std::numeric_limits<To>;
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    return std::isnan(value) ? To{} : static_cast<To>(value);
  } else {
    return static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse)
  }
}

/// Whether `op`, which is not a move or a conversion, takes inputs of type T.
template <class T>
constexpr bool takes(Op op) {
  const bool is_logic = op >= Op::bit_and && op <= Op::bit_xor;
  if (std::is_same_v<T, bool>) return is_logic;
  const bool is_for_bits =
      is_logic || op == Op::bit_not || op == Op::shift_left || op == Op::shift_right;
  const bool is_for_reals =
      (op >= Op::sqrt && op <= Op::rint) || (op >= Op::pow && op <= Op::copysign) || op == Op::fma;
  if (op == Op::abs) return std::is_signed_v<T>;
  if (is_for_bits || is_for_reals) return is_for_reals == std::is_floating_point_v<T>;
  return op == Op::negate || (op >= Op::add && op <= Op::max) || is_comparison(op);
}

// With a constant `op`, each of these inlines to that operation alone.

template <std::floating_point Real>
[[gnu::always_inline]] inline Real apply(Op op, Real a, Real b = 0, Real c = 0) {
  switch (op) {
    case Op::negate: return -a;
    case Op::abs: return std::abs(a);
    case Op::sqrt: return std::sqrt(a);
    case Op::cbrt: return std::cbrt(a);
    case Op::exp: return std::exp(a);
    case Op::exp2: return std::exp2(a);
    case Op::expm1: return std::expm1(a);
    case Op::log: return std::log(a);
    case Op::log2: return std::log2(a);
    case Op::log10: return std::log10(a);
    case Op::log1p: return std::log1p(a);
    case Op::sin: return std::sin(a);
    case Op::cos: return std::cos(a);
    case Op::tan: return std::tan(a);
    case Op::asin: return std::asin(a);
    case Op::acos: return std::acos(a);
    case Op::atan: return std::atan(a);
    case Op::sinh: return std::sinh(a);
    case Op::cosh: return std::cosh(a);
    case Op::tanh: return std::tanh(a);
    case Op::asinh: return std::asinh(a);
    case Op::acosh: return std::acosh(a);
    case Op::atanh: return std::atanh(a);
    case Op::erf: return std::erf(a);
    case Op::erfc: return std::erfc(a);
    case Op::floor: return std::floor(a);
    case Op::ceil: return std::ceil(a);
    case Op::trunc: return std::trunc(a);
    case Op::rint: return std::rint(a);
    case Op::pow: return std::pow(a, b);
    case Op::atan2: return std::atan2(a, b);
    case Op::hypot: return std::hypot(a, b);
    case Op::copysign: return std::copysign(a, b);
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::divide: return a / b;
    case Op::remainder: return std::fmod(a, b);
    // Either input's NaN is the result. Of two zeros, either may be.
    case Op::min: return a < b || std::isnan(a) ? a : b;
    case Op::max: return a > b || std::isnan(a) ? a : b;
    default: return std::fma(a, b, c);
  }
}

template <std::integral Integer>
[[gnu::always_inline]] inline Integer apply(Op op, Integer a, Integer b = 0, Integer /*c*/ = 0) {
  const auto wrapped = [](auto value) { return static_cast<Integer>(value); };
  const auto left = static_cast<Wrapping<Integer>>(a);   // NOLINT(bugprone-signed-char-misuse)
  const auto right = static_cast<Wrapping<Integer>>(b);  // NOLINT(bugprone-signed-char-misuse)
  const bool is_minus_one = std::is_signed_v<Integer> && b == wrapped(-1);
  const bool is_negative = std::is_signed_v<Integer> && !(a >= wrapped(1)) && a != 0;
  const bool shifts_all_out = right >= 8 * sizeof(Integer);
  switch (op) {
    case Op::negate: return wrapped(0 - left);
    case Op::abs: return is_negative ? wrapped(0 - left) : a;
    case Op::bit_not: return wrapped(~left);
    case Op::add: return wrapped(left + right);
    case Op::subtract: return wrapped(left - right);
    case Op::multiply: return wrapped(left * right);
    case Op::divide: return b == 0 ? b : is_minus_one ? wrapped(0 - left) : wrapped(a / b);
    case Op::remainder: return b == 0 || is_minus_one ? Integer{} : wrapped(a % b);
    case Op::min: return a < b ? a : b;
    case Op::max: return a > b ? a : b;
    case Op::shift_left: return shifts_all_out ? Integer{} : wrapped(left << right);
    case Op::shift_right:
      return shifts_all_out ? wrapped(is_negative ? -1 : 0) : wrapped(a >> right);
    case Op::bit_and: return wrapped(left & right);
    case Op::bit_or: return wrapped(left | right);
    default: return wrapped(left ^ right);
  }
}

template <class T>
[[gnu::always_inline]] inline bool compare(Op op, T a, T b) {
  switch (op) {
    case Op::less: return a < b;
    case Op::less_equal: return a <= b;
    case Op::equal: return a == b;
    default: return a != b;
  }
}

template <class T>
using BitsOf = std::conditional_t<
    sizeof(T) == 8, std::uint64_t,
    std::conditional_t<sizeof(T) == 4, std::uint32_t,
                       std::conditional_t<sizeof(T) == 2, std::uint16_t, std::uint8_t>>>;

template <class T>
Bits to_bits(T value) {
  return std::bit_cast<BitsOf<T>>(value);
}

template <class T>
T from_bits(Bits bits) {
  return std::bit_cast<T>(static_cast<BitsOf<T>>(bits));
}

/// Calls `function` with a zero of `type`, which is one that arithmetic is done in and not complex.
template <class Function>
decltype(auto) with_arithmetic_type(Type type, Function&& function) {
  switch (type) {
    case Type::boolean: return function(bool{});
    case Type::i8: return function(std::int8_t{});
    case Type::i16: return function(std::int16_t{});
    case Type::i32: return function(std::int32_t{});
    case Type::i64: return function(std::int64_t{});
    case Type::u8: return function(std::uint8_t{});
    case Type::u16: return function(std::uint16_t{});
    case Type::u32: return function(std::uint32_t{});
    case Type::u64: return function(std::uint64_t{});
    case Type::f64: return function(double{});
    default: return function(float{});
  }
}

}  // namespace headrace::ir
