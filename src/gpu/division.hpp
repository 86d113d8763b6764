#pragma once

// The host's side of kernels/common/division.h.

#include <algorithm>
#include <bit>
#include <cstdint>

#include "headrace/type.hpp"

namespace headrace::gpu {

/// What a Coordinate of 32 bits may reach. Kernels step a little past their last element before
/// they test for it.
inline constexpr double short_coordinate_limit = (1U << 31) - (1U << 24);

struct Divisor {
  Index multiplier = 0;
  Index shift = 0;
};

/// Granlund and Montgomery's division by a constant, for dividends under 2^31.
inline Divisor divisor_for(Index extent) {
  const auto divisor = static_cast<std::uint64_t>(std::clamp<Index>(extent, 1, Index{1} << 31));
  const auto shift = std::bit_width(divisor - 1);
  return {static_cast<Index>((((std::uint64_t{1} << shift) - divisor) << 32) / divisor + 1),
          static_cast<Index>(shift)};
}

}  // namespace headrace::gpu
