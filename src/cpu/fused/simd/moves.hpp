#pragma once

// Loops that move elements between arrays and blocks, in the best instruction set.

#include "headrace/type.hpp"

namespace headrace::cpu::fused {

/// Where the elements of a block lie in an array, in elements from the first: in runs of one
/// length.
struct Runs {
  Index length;
  Index stride;         // within a run
  const Index* starts;  // of each run
};

/// For elements of one size. Strides and pitches are in elements.
struct Moves {
  void (*gather)(void* block, const void* array, const Runs& runs, Index count);
  void (*scatter)(void* array, const void* block, const Runs& runs, Index count);
  /// A scatter with streaming stores where it can. The thread must call finish_streaming.
  void (*stream)(void* array, const void* block, const Runs& runs, Index count);
  /// to[j*to_pitch + i] = from[i*from_pitch + j], for i below `rows` and j below `columns`.
  void (*transpose)(void* to, Index to_pitch, const void* from, Index from_pitch, Index rows,
                    Index columns);
  /// Deinterleaves `count` pairs into their first and second elements.
  void (*unzip)(void* firsts, void* seconds, const void* pairs, Index count);
  /// Like gather, but gives the elements' offsets from `first`, as i64.
  void (*enumerate)(void* block, Index first, const Runs& runs, Index count);
};

const Moves& moves_for(Index size);

void finish_streaming();

}  // namespace headrace::cpu::fused
