#pragma once

#include "gpu/division.hpp"
#include "gpu/queue.hpp"
#include "problems/convolution.hpp"

namespace headrace::gpu::convolution {

using namespace detail::convolution;

#include "kernels/convolution/arguments.h"

/// Of every kernel of this folder.
inline constexpr int group_size = 128;

/// The parts of scratch begin at multiples of this many bytes.
inline constexpr Index scratch_alignment = 256;

inline Radix radix_of(Index value) {
  const auto [multiplier, shift] = divisor_for(value);
  return {std::max<Index>(value, 1), multiplier, shift};
}

}  // namespace headrace::gpu::convolution
