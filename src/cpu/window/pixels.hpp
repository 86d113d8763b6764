#pragma once

// Moves a rectangle of some channels of an image to or from a buffer of pixels, which have their
// channels side by side in 4 bytes each.

#include <algorithm>

#include "cpu/fused/simd/loops.hpp"
#include "cpu/range.hpp"
#include "problems/window.hpp"

namespace headrace::cpu {

/// It may reach outside the image.
struct Rectangle {
  Index image;
  Range channels;
  Range rows;
  Range columns;
};

class PixelMover {
 public:
  /// A buffer has f32, or i32 for images of i64. Its pixels have `depth` elements, and its rows
  /// `pitch`.
  PixelMover(const detail::Images& images, Type type, Index rows, Index columns, Index depth,
             Index pitch);

  /// The elements that a `temporary` must hold, in the images' type.
  static Index temporary_size(Index depth, Index pitch) {
    return std::max(pitch, run_pixels * depth);
  }

  void load(const Rectangle& rectangle, float outside, float* buffer, void* temporary) const;
  void store(const Rectangle& rectangle, void* buffer, void* temporary) const;

  /// Of a rectangle that is to be stored, while its values are computed.
  void prefetch_row(const Rectangle& rectangle, Index h) const;

 private:
  /// Short rows are transposed together, up to this many pixels.
  static constexpr Index run_pixels = 256;

  /// The part of the rectangle that is in the image.
  Rectangle met_by(const Rectangle& rectangle) const;

  std::byte* address_of(Index image, Index channel, Index h, Index w) const;

  template <bool Loads>
  void move(const Rectangle& rectangle, float* buffer, void* temporary) const;

  detail::Images images_;
  Index size_;
  Index rows_;
  Index columns_;
  Index depth_;
  Index pitch_;
  fused::Loop widen_;
  fused::Loop narrow_;
};

}  // namespace headrace::cpu
