#pragma once

// The arithmetic of lanes.cpp, in the best instruction set. A pixel is `depth` floats, one for each
// channel, and steps and offsets are in floats.

#include <cstdint>
#include <span>

#include "headrace/type.hpp"

namespace headrace::cpu {

/// A depth is a multiple of the first, and a row's count of pixels is a multiple of the second.
inline constexpr Index most_lanes = 16;
inline constexpr Index pixels_at_once = 8;

struct LaneTap {
  Index input;         // from the pixel that the result's own place leads to
  Index weight;        // in the filter
  std::int32_t place;  // in its window: row * the image's columns + column
};

/// Result k folds the taps of inputs + k * input_step.
struct LaneRow {
  std::span<const LaneTap> taps;
  Index depth;
  Index count;
  const float* inputs;
  Index input_step;
  Index result_step;
};

struct LaneLoops {
  /// Starts from the pixel `bias`. With no weights, it takes them to be 1.
  void (*sum)(const LaneRow& row, const float* weights, const float* bias, float* results);

  /// Result k is the largest of its taps, and its place is that tap's plus origin + k * stride.
  /// Where all are -infinity, the tap's is taken to be first_row + first_columns[k].
  struct Places {
    std::int32_t first_row;
    const std::int32_t* first_columns;
    std::int32_t origin;
    std::int32_t stride;
    std::int32_t* found;  // may be null
  };
  void (*largest)(const LaneRow& row, const Places& places, float* results);

  /// Sums the inputs whose places, which are laid out as they are, equal their taps'.
  void (*route)(const LaneRow& row, const std::int32_t* places, float* results);

  /// Adds to each tap's weight its inputs times the factors, which are laid out as results are.
  void (*correlate)(const LaneRow& row, const float* factors, float* weights);

  /// Divides pixel k by divisors[k] * scale.
  void (*divide)(float* pixels, Index depth, Index count, const float* divisors, float scale);
};

const LaneLoops& lane_loops();

}  // namespace headrace::cpu
