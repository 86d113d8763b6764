#pragma once

#include <bit>
#include <cstdint>

#include "headrace/type.hpp"

namespace headrace::detail {

constexpr Index divide_up(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
constexpr Index round_up(Index value, Index step) { return divide_up(value, step) * step; }

constexpr Index log2_floor(Index value) {
  return static_cast<Index>(std::bit_width(static_cast<std::uint64_t>(value))) - 1;
}
constexpr Index power_of_two_below(Index value) {
  return static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(value)));
}
constexpr Index power_of_two_above(Index value) {
  return static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(value)));
}

/// An Index that remembers whether any step of its calculation overflowed.
struct Checked {
  Index value = 0;
  bool overflowed = false;

  constexpr Checked(Index initial = 0) : value{initial} {}

  friend constexpr Checked operator+(Checked a, Checked b) {
    a.overflowed |= __builtin_add_overflow(a.value, b.value, &a.value) || b.overflowed;
    return a;
  }
  friend constexpr Checked operator*(Checked a, Checked b) {
    a.overflowed |= __builtin_mul_overflow(a.value, b.value, &a.value) || b.overflowed;
    return a;
  }
};

}  // namespace headrace::detail
