#pragma once

// Tells a change of speed from noise.

#include <span>
#include <string_view>

#include "headrace/timer.hpp"

namespace headrace::cli {

/// Of one way's speed over another's. Both numbers are natural logarithms.
struct Difference {
  double gain = 0;
  double margin = 0;  ///< half of the 99% confidence interval

  double speedup() const;

  /// The least change that counts, as a share of the time.
  double noise() const;

  bool is_gain() const;
  bool is_loss() const;

  /// "faster", "slower" or "same".
  std::string_view verdict() const;
};

inline constexpr int difference_rounds = 8;

/// Times the two side by side in each of several rounds, whose spread gives the margin.
Difference measure_difference(Timer& timer, const Timer::Work& old_way, const Timer::Work& new_way);

/// Of independent measurements.
Difference mean_of(std::span<const Difference> differences);

}  // namespace headrace::cli
