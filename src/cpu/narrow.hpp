#pragma once

// f16 and bf16 to and from f32. Every class of number survives, and rounding is to nearest even.

#include <bit>
#include <cstdint>
#include <type_traits>

#include "headrace/type.hpp"

namespace headrace::cpu {

template <class Stored>
inline constexpr bool is_narrow = compute_type(type_of<Stored>) != type_of<Stored>;

/// The type that arithmetic on `Stored` is done in.
template <class Stored>
using Wide = std::conditional_t<is_narrow<Stored>, float, Stored>;

template <class T>
T widen(T value) {
  return value;
}

inline float widen(BFloat16 value) { return std::bit_cast<float>(std::uint32_t{value.bits} << 16); }

inline float widen(Float16 value) {
  const std::uint32_t magnitude = value.bits & 0x7FFFU;
  const std::uint32_t sign = (value.bits & 0x8000U) << 16;
  const std::uint32_t bias = magnitude >= 0x7C00 ? 255 - 31 : 127 - 15;
  const auto subnormal = std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  return std::bit_cast<float>(sign |
                              (magnitude < 0x400 ? subnormal : (magnitude << 13) + (bias << 23)));
}

constexpr std::uint32_t shift_to_nearest_even(std::uint32_t bits, int shift) {
  return (bits + (1U << (shift - 1)) - 1 + ((bits >> shift) & 1)) >> shift;
}

inline BFloat16 to_bfloat16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const bool is_nan = (bits & 0x7FFFFFFF) > 0x7F800000;
  return {
      static_cast<std::uint16_t>(is_nan ? (bits >> 16) | 0x40 : shift_to_nearest_even(bits, 16))};
}

inline Float16 to_float16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & 0x7FFFFFFF;
  const auto size = std::bit_cast<float>(magnitude);
  std::uint32_t rounded = 0;
  if (size < 0x1p-14F) {
    // The last place of a half is worth one subnormal step, so the addition does the rounding.
    rounded = std::bit_cast<std::uint32_t>(size + 0.5F) - std::bit_cast<std::uint32_t>(0.5F);
  } else if (size < 0x1p16F) {
    rounded = shift_to_nearest_even(magnitude - ((127U - 15) << 23), 13);
  } else {
    rounded = magnitude > 0x7F800000 ? 0x7E00 : 0x7C00;
  }
  return {static_cast<std::uint16_t>(((bits >> 16) & 0x8000) | rounded)};
}

template <class Stored>
Stored round_to(Wide<Stored> value) {
  if constexpr (std::is_same_v<Stored, Float16>) {
    return to_float16(value);
  } else if constexpr (std::is_same_v<Stored, BFloat16>) {
    return to_bfloat16(value);
  } else {
    return value;
  }
}

}  // namespace headrace::cpu
