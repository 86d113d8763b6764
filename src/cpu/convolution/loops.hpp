#pragma once

// The vector loops of a convolution's product. Numbers are f64, or else f32.

#include <cstdint>
#include <span>

#include "headrace/type.hpp"

namespace headrace::cpu::convolution {

/// A row, column or term's part of an element's offset, and of its pixel.
struct Point {
  Index offset;
  std::int32_t down;
  std::int32_t across;
};

/// The element at two points is 0 if their pixel is outside the image.
struct Source {
  const void* first;
  Index height;
  Index width;
};

/// The most points in the lanes of a block.
inline constexpr Index most_in_lanes = 256;

/// Number (line, lane) is at first + line * pitch + lane / panel * panel_pitch + lane % panel.
struct Block {
  void* first;
  Index pitch;
  Index panel_pitch;
};

struct Loops {
  Index lanes;  // of a vector
  Index panel;  // the lanes that are multiplied together

  /// Fills whole vectors.
  void (*gather)(const Block& to, const Source& source, std::span<const Point> lines,
                 std::span<const Point> in_lanes);

  /// sums[i, j] is, or gains, the sum over k of a[i, k] * b[k, j], for whole vectors of j. `sums`
  /// and `a` have plain lines, and b's pitch is a panel.
  void (*multiply)(const Block& sums, bool adds, const Block& a, const Block& b, Index lines,
                   Index in_lanes, Index depth);

  /// The element at two points becomes the sum there, plus the bias of the line and of the lane.
  void (*scatter)(void* result, const Block& sums, std::span<const Point> lines,
                  std::span<const Point> in_lanes, const void* line_biases,
                  const void* lane_biases);
};

/// For arrays of this type, in the best instruction set.
Loops loops_for(Type type);

}  // namespace headrace::cpu::convolution
