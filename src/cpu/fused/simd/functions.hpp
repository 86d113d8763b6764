#pragma once

// Functions of an f32 with no branch or table, so that loops over them use vectors. Each reduces
// its argument, and then sums a Taylor series as far as an f32 can tell.

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

namespace headrace::cpu::fused {

/// first + x*(second + x*(...))
template <class... Rest>
[[gnu::always_inline]] inline float polynomial(float x, float first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return first;
  } else {
    return first + x * polynomial(x, rest...);
  }
}

// The high part has so few bits that its product with an exponent is exact.
inline constexpr float ln2_high = 0x1.62ep-1F;
inline constexpr auto ln2_low = static_cast<float>(0.6931471805599453 - 0x1.62ep-1);

[[gnu::always_inline]] inline float power_of_two(std::int32_t exponent) {
  return std::bit_cast<float>(static_cast<std::uint32_t>(exponent + 127) << 23);
}

/// e^x = 2^exponent * (1 + excess), for x of moderate size.
struct Exponential {
  [[gnu::always_inline]] explicit Exponential(float x) {
    // Adding this rounds to a whole number, which lands in the low bits.
    constexpr float rounder = 0x1.8p23F;
    const float rounded = x * 1.44269504F + rounder;
    const float whole = rounded - rounder;
    const float r = x - whole * ln2_high - whole * ln2_low;
    exponent = static_cast<std::int32_t>(std::bit_cast<std::uint32_t>(rounded) << 10) >> 10;
    excess = r + r * r * polynomial(r, 0.5F, 1.F / 6, 1.F / 24, 1.F / 120, 1.F / 720, 1.F / 5040);
  }

  std::int32_t exponent;
  float excess;
};

[[gnu::always_inline]] inline float exp_of(float x) {
  const Exponential e{std::abs(x) > 105 ? std::copysign(105.F, x) : x};
  // Two factors reach the subnormals and infinity.
  const std::int32_t half = e.exponent >> 1;
  return (1 + e.excess) * power_of_two(half) * power_of_two(e.exponent - half);
}

[[gnu::always_inline]] inline float tanh_of(float x) {
  const Exponential e{std::abs(x) > 10 ? 20 : 2 * std::abs(x)};
  const float scale = power_of_two(e.exponent);
  const float expm1 = scale * e.excess + (scale - 1);
  return std::copysign(expm1 / (expm1 + 2), x);
}

[[gnu::always_inline]] inline float log_of(float x) {
  using Limits = std::numeric_limits<float>;
  constexpr auto root_half = std::bit_cast<std::uint32_t>(0.70710678F);
  const bool is_subnormal = x < Limits::min();
  const auto bits = std::bit_cast<std::uint32_t>(x * (is_subnormal ? 0x1p24F : 1)) - root_half;
  const float exponent =
      static_cast<float>(static_cast<std::int32_t>(bits) >> 23) - (is_subnormal ? 24.F : 0.F);
  // log(1 + f) = 2 atanh(s), arranged so that the leading term f is exact.
  const float f = std::bit_cast<float>((bits & 0x7FFFFF) + root_half) - 1;
  const float s = f / (2 + f);
  const float tail = s * s * polynomial(s * s, 2.F / 3, 2.F / 5, 2.F / 7, 2.F / 9);
  const float usual = exponent * ln2_high + (f + (exponent * ln2_low - s * (f - tail)));
  const float unusual = x == 0 ? -Limits::infinity() : x < 0 ? Limits::quiet_NaN() : x;
  return x > 0 && x < Limits::infinity() ? usual : unusual;
}

inline constexpr float largest_angle = 0x1p20F;

/// sin(x + Quarters * pi/2), for x up to largest_angle.
template <std::uint32_t Quarters>
[[gnu::always_inline]] inline float sine_of(float x) {
  constexpr double rounder = 0x1.8p52;
  constexpr double quarter_high = 0x1.921fb544p0;
  constexpr double quarter_low = 0x1.0b4611a626331p-34;
  const double rounded = std::abs(x) * 0.6366197723675814 + rounder;
  const double whole = rounded - rounder;
  const auto r = static_cast<float>(std::abs(x) - whole * quarter_high - whole * quarter_low);
  const auto quadrant = static_cast<std::uint32_t>(static_cast<std::int32_t>(whole)) + Quarters;
  const float z = r * r;
  const float sine = r + r * z * polynomial(z, -1.F / 6, 1.F / 120, -1.F / 5040, 1.F / 362880);
  const float cosine = polynomial(z, 1.F, -0.5F, 1.F / 24, -1.F / 720, 1.F / 40320, -1.F / 3628800);
  const std::uint32_t sign =
      (quadrant << 30) ^ (Quarters == 0 ? std::bit_cast<std::uint32_t>(x) : 0);
  return std::bit_cast<float>(std::bit_cast<std::uint32_t>((quadrant & 1) != 0 ? cosine : sine) ^
                              (sign & 0x80000000));
}

}  // namespace headrace::cpu::fused
