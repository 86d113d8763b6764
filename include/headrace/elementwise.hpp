#pragma once

// The element-wise functions of tensors, with the Array API's names, broadcasting and promotion.

#include <array>
#include <functional>

#include "headrace/tensor.hpp"

// clang-format off
#define HEADRACE_UNARY_FUNCTIONS(X) \
  X(abs) X(acos) X(acosh) X(angle) X(asin) X(asinh) X(atan) X(atanh) X(bitwise_invert) X(cbrt) \
  X(ceil) X(conj) X(cos) X(cosh) X(exp) X(exp2) X(expm1) X(fabs) X(floor) X(imag) X(isfinite) \
  X(isinf) X(isnan) X(log) X(log10) X(log1p) X(log2) X(logical_not) X(negative) X(positive) X(real) \
  X(reciprocal) X(rint) X(round) X(sign) X(signbit) X(sin) X(sinh) X(sqrt) X(square) X(tan) X(tanh) \
  X(trunc)

#define HEADRACE_BINARY_FUNCTIONS(X) \
  X(add) X(atan2) X(bitwise_and) X(bitwise_left_shift) X(bitwise_or) X(bitwise_right_shift) \
  X(bitwise_xor) X(copysign) X(divide) X(equal) X(floor_divide) X(fmax) X(fmin) X(fmod) X(greater) \
  X(greater_equal) X(hypot) X(less) X(less_equal) X(logaddexp) X(logical_and) X(logical_or) \
  X(logical_xor) X(maximum) X(minimum) X(multiply) X(nextafter) X(not_equal) X(pow) X(remainder) \
  X(subtract)

// special.hpp declares these.
#define HEADRACE_UNARY_SPECIAL_FUNCTIONS(X) \
  X(digamma) X(entr) X(erf) X(erfc) X(erfinv) X(expit) X(gammaln) X(logit) X(ndtr) X(ndtri)
#define HEADRACE_BINARY_SPECIAL_FUNCTIONS(X) X(rel_entr) X(xlogy)

#define HEADRACE_FUNCTIONS(X) \
  HEADRACE_UNARY_FUNCTIONS(X) HEADRACE_UNARY_SPECIAL_FUNCTIONS(X) \
  HEADRACE_BINARY_FUNCTIONS(X) HEADRACE_BINARY_SPECIAL_FUNCTIONS(X)
// clang-format on

namespace headrace {

#define HEADRACE_ENUMERATOR(name) name,
enum class Elementwise : std::uint8_t {
  HEADRACE_FUNCTIONS(HEADRACE_ENUMERATOR) where,
  cast,
};
#undef HEADRACE_ENUMERATOR

HEADRACE_API std::string_view name_of(Elementwise function);

/// Any of the functions below, by its name. With only numbers, it runs on the current device.
HEADRACE_API Tensor elementwise(Elementwise function, std::span<const Operand> operands);

/// target = function(target, value), refused if the result is of a higher kind than the target: a
/// real for an integer, say.
HEADRACE_API void elementwise_in_place(Elementwise function, const Tensor& target,
                                       const Operand& value);

/// target = compute(), as one call. It is refused likewise, and unless the result broadcasts to the
/// target.
HEADRACE_API void store_result(std::string_view operation, const Tensor& target,
                               const std::function<Tensor()>& compute);

#define HEADRACE_DEFINE_UNARY(name)                                   \
  inline Tensor name(const Tensor& x) {                               \
    return elementwise(Elementwise::name, std::array<Operand, 1>{x}); \
  }
#define HEADRACE_DEFINE_BINARY(name)                         \
  inline Tensor name(const Operand& a, const Operand& b) {   \
    return elementwise(Elementwise::name, std::array{a, b}); \
  }
HEADRACE_UNARY_FUNCTIONS(HEADRACE_DEFINE_UNARY)
HEADRACE_BINARY_FUNCTIONS(HEADRACE_DEFINE_BINARY)

inline Tensor where(const Operand& condition, const Operand& chosen, const Operand& otherwise) {
  return elementwise(Elementwise::where, std::array{condition, chosen, otherwise});
}

HEADRACE_API Tensor clip(const Tensor& x, const std::optional<Operand>& low = {},
                         const std::optional<Operand>& high = {});

/// A new contiguous tensor, converted as by a cast in an expression.
HEADRACE_API Tensor astype(const Tensor& x, Type type);

inline Tensor copy(const Tensor& x) { return astype(x, x.type()); }

/// The type that arithmetic on two types, or on these operands, has.
HEADRACE_API Type result_type(Type a, Type b);
HEADRACE_API Type result_type(std::span<const Operand> operands);

template <class A, class B>
concept HasTensor =
    (std::same_as<A, Tensor> || std::same_as<B, Tensor>) &&
    std::convertible_to<const A&, Operand> && std::convertible_to<const B&, Operand>;

// `/` and `%` are Python's: a ratio, and a remainder with the divisor's sign.
#define HEADRACE_OPERATOR(symbol, name)            \
  template <class A, class B>                      \
    requires HasTensor<A, B>                       \
  Tensor operator symbol(const A& a, const B& b) { \
    return headrace::name(Operand{a}, Operand{b}); \
  }
#define HEADRACE_OPERATORS(symbol, name)                              \
  HEADRACE_OPERATOR(symbol, name)                                     \
  inline void operator symbol##=(const Tensor& a, const Operand& b) { \
    elementwise_in_place(Elementwise::name, a, b);                    \
  }
HEADRACE_OPERATORS(+, add)
HEADRACE_OPERATORS(-, subtract)
HEADRACE_OPERATORS(*, multiply)
HEADRACE_OPERATORS(/, divide)
HEADRACE_OPERATORS(%, remainder)
HEADRACE_OPERATORS(&, bitwise_and)
HEADRACE_OPERATORS(|, bitwise_or)
HEADRACE_OPERATORS(^, bitwise_xor)
HEADRACE_OPERATORS(<<, bitwise_left_shift)
HEADRACE_OPERATORS(>>, bitwise_right_shift)
HEADRACE_OPERATOR(==, equal)
HEADRACE_OPERATOR(!=, not_equal)
HEADRACE_OPERATOR(<, less)
HEADRACE_OPERATOR(<=, less_equal)
HEADRACE_OPERATOR(>, greater)
HEADRACE_OPERATOR(>=, greater_equal)
#undef HEADRACE_OPERATORS
#undef HEADRACE_OPERATOR

inline Tensor operator-(const Tensor& x) { return negative(x); }
inline Tensor operator+(const Tensor& x) { return positive(x); }
inline Tensor operator~(const Tensor& x) { return bitwise_invert(x); }
inline Tensor operator!(const Tensor& x) { return logical_not(x); }

}  // namespace headrace
