#pragma once

// One type that holds every element type.

#include <bit>
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>

#include "headrace/type.hpp"

namespace headrace::cli {

using Number = std::complex<double>;

inline constexpr Number not_a_number{std::numeric_limits<double>::quiet_NaN(),
                                     std::numeric_limits<double>::quiet_NaN()};

/// Calls `function` with a value of the element type.
template <class Function>
auto with_type(Type type, Function&& function) {
  if (type == Type::f32) return function(float{});
  if (type == Type::f64) return function(double{});
  if (type == Type::c32) return function(std::complex<float>{});
  if (type == Type::c64) return function(std::complex<double>{});
  if (type == Type::f16) return function(Float16{});
  return function(BFloat16{});
}

/// f16's infinities become NaN.
template <class T>
Number widen(T value) {
  if constexpr (type_of<T> == Type::f16) {
    const std::uint32_t bits = value.bits;
    if ((bits & 0x7C00) == 0x7C00) return not_a_number;
    return std::bit_cast<float>((bits & 0x8000) << 16 | (bits & 0x7FFF) << 13) * 0x1p112;
  } else if constexpr (type_of<T> == Type::bf16) {
    return std::bit_cast<float>(std::uint32_t{value.bits} << 16);
  } else {
    return Number{value};
  }
}

}  // namespace headrace::cli
