#pragma once

// Every element type, to and from one type that holds them all.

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

/// The 16-bit types truncate, and f16 takes only what is in its range: both do for test data.
template <class T>
T narrow(Number value) {
  if constexpr (type_of<T> == Type::f16) {
    if (std::isnan(value.real())) return {0x7E00};
    // The scale moves float's exponent, denormals too, onto f16's.
    const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(value.real() * 0x1p-112));
    return {static_cast<std::uint16_t>((bits >> 16 & 0x8000) | (bits >> 13 & 0x7FFF))};
  } else if constexpr (type_of<T> == Type::bf16) {
    const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(value.real()));
    return {static_cast<std::uint16_t>(bits >> 16)};
  } else if constexpr (is_complex(type_of<T>)) {
    return static_cast<T>(value);
  } else {
    return static_cast<T>(value.real());
  }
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

/// What a device holds after `value` is uploaded.
Number as_stored(Type type, Number value);

}  // namespace headrace::cli
