#pragma once

// A core gets more bandwidth from several sequential streams than from one. These loops fold a
// simple function of one dense array, reading four segments of it at once, in the best instruction
// set.

#include <array>

#include "ir/program.hpp"

namespace headrace::cpu::fused {

inline constexpr int segment_count = 4;
inline constexpr Index short_row_group = 32;
/// The most calls of `add_across` before narrow sums could overflow.
inline constexpr Index narrow_turns = 32;

struct Segments {
  std::array<const void*, segment_count> firsts;
  Index count;  // of terms in each
  Index gap;    // bytes from the end of a segment's terms to those that it has next
};

struct SegmentLoops {
  /// Adds term k of every segment to sums[k]. Complex terms add their other part to `imaginary`.
  void (*add_across)(void* sums, void* imaginary, const Segments& segments);
  /// sums[s * step] = the sum of segment s.
  void (*add_along)(void* sums, Index step, const Segments& segments);
  /// Adds up the rows of 2, 4 or 8 that make up each segment, and stores the sums end to end. Each
  /// segment has a multiple of `short_row_group` rows, and starts where the one before it ends.
  void (*add_short_rows)(void* sums, void* imaginary, Index length, const Segments& segments);
  /// An ExtremeLoop for each segment and its own record. Returns a bit for each record that
  /// changed.
  unsigned (*find_least)(void* records, const Segments& segments);
  unsigned (*find_greatest)(void* records, const Segments& segments);
  /// If set, the sums of `add_across` have at most 4 bytes, and this adds them to whole ones.
  void (*add_narrow_sums)(void* sums, const void* narrow, Index count) = nullptr;
};

/// A term is `op` of an element, or of it and itself: `operand`, `abs` or `multiply`. Else null.
/// `type` is the array's. Halves have f32 sums, and no loops to find extremes. Nor have integers,
/// whose sums are 64-bit and of `operand`. Complex types have sums of `operand`, without
/// `add_along`, and find extremes of `add`: the sum of the absolute values of an element's parts.
const SegmentLoops* segment_loops_for(ir::Op op, Type type);

}  // namespace headrace::cpu::fused
