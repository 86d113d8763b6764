#pragma once

// Loops that copy a tile from one layout to another, in the best instruction set. transfer.hpp
// chooses one, and makes its tables.

#include <array>
#include <cstdint>
#include <vector>

#include "cpu/fused/simd/prefetcher.hpp"

namespace headrace::cpu::fused {

/// What every instruction set can shuffle at will.
inline constexpr Index piece_bytes = 16;

/// Some bytes of a piece of the target, which are within one piece of the source.
struct Window {
  std::array<std::uint8_t, piece_bytes> places;  // of each byte in the window; 0x80 if it is not
  Index offset;
};

/// One part of a tile, which is copied from and to each pair of starts. All is in bytes.
struct Pattern {
  std::vector<Index> from_starts, to_starts;
  Index length;                           // in the target, if the part is dense there
  Index count, from_stride, to_stride;    // of elements, if the part is one axis
  std::vector<Index> from_rows, to_rows;  // of a matrix and of its transpose
  Index reach;  // from the first element to the end of a piece that starts at the last
  std::vector<Window> windows;  // as many for each piece of the target
};

/// Nothing from `limit` on may be read.
struct Source {
  const std::byte* first;
  const std::byte* limit;
};

using Move = void (*)(const Pattern& pattern, std::byte* to, Source from, Prefetcher& prefetcher);

/// For elements of one size.
struct Moves {
  /// The part is dense on both sides.
  Move copy;
  /// The same with streaming stores. The thread must call finish_streaming.
  Move stream;
  /// The source has one element, and the target is dense.
  Move repeat;
  Move copy_strided;
  /// Rows of the target have a piece or more.
  Move transpose;
  /// The target has a piece or more. Its last piece overlaps the one before.
  Move shuffle;
  void (*fill)(void* block, const void* element, Index count);
  /// Deinterleaves `count` pairs into their first and second elements.
  void (*unzip)(void* firsts, void* seconds, const void* pairs, Index count);
};

const Moves& moves_for(Index size);

void finish_streaming();

}  // namespace headrace::cpu::fused
