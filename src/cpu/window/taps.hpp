#pragma once

// Folds a window's taps for a line of outputs, in the best instruction set.

#include <span>

#include "problems/window.hpp"

namespace headrace::cpu {

/// The loop goes in blocks of up to this many, so each of its arrays needs that much to spare.
inline constexpr Index tap_block = 64;

struct Tap {
  const float* inputs;  // one for each output
  const float* weights;
};

/// Output k has element k % `period` of the weights and starts, which repeat into their spare room.
struct TapLine {
  std::span<const Tap> taps;
  const float* starts;
  Index period;
  const float* divisors;  // of an average: one for each output, times `row_divisor`
  float row_divisor;
};

using TapLoop = void (*)(float* outputs, Index count, const TapLine& line);

TapLoop tap_loop_for(detail::WindowFold fold, Index period);

}  // namespace headrace::cpu
