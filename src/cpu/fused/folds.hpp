#pragma once

// What reductions and scans share: how they fill a block, and how they cut a long fold.

#include <cstdlib>

#include "cpu/fused/job.hpp"
#include "cpu/range.hpp"

namespace headrace::cpu::fused {

/// The leading axes along which an operand moves less than along a fold.
struct InnerAxes {
  InnerAxes(std::span<const Axis> axes, const Axis& fold, int operand) {
    const Index limit = std::abs(fold.strides[operand]);
    for (const Axis& axis : axes) {
      const Index stride = std::abs(axis.strides[operand]);
      if (limit != 0 && (stride == 0 || stride >= limit)) break;
      ++count;
      size *= axis.extent;
    }
  }

  int count = 0;
  Index size = 1;
};

/// Cuts `axes` into blocks of separate folds, each of `length` terms. Room that they leave in a
/// block goes to further terms. So a block follows memory order, unless it would be nearly empty.
inline Blocks blocks_of_folds(std::span<const Axis> axes, InnerAxes inner, Index length,
                              Index elements) {
  if (inner.size * length < 64) return {axes, elements};
  return inner.count == 0 ? Blocks{axes, 1} : Blocks{axes, elements, inner.count};
}

/// How many terms of each fold a block has room for.
inline Index room_for_terms(const Blocks& folds, Index elements) {
  return folds.are_all_whole() ? elements / folds.elements() : 1;
}

/// Pieces of a fold for threads to share. They depend only on the problem, so the number of threads
/// changes no bit.
struct Pieces {
  /// Each of `groups` has `blocks` to fold. It aims at `tasks` in all, of `least` blocks or more.
  Pieces(Index groups, Index blocks, Index tasks, Index least) : all{blocks}, length{blocks} {
    if (blocks < 2 * least || 2 * groups > tasks) return;
    length = detail::round_up(detail::divide_up(blocks, tasks / groups), least);
    count = detail::divide_up(blocks, length);
  }

  Range operator[](Index k) const { return {k * length, std::min(all, (k + 1) * length)}; }

  Index all;
  Index length;
  Index count = 1;
};

}  // namespace headrace::cpu::fused
