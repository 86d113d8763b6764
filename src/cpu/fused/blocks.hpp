#pragma once

// Cuts a space into blocks of one shape, so that each operand lies in all of them in the same way.

#include <algorithm>
#include <span>

#include "core/index_math.hpp"
#include "problems/fused.hpp"

namespace headrace::cpu::fused {

using detail::Axis;

/// An offset for each operand, in elements.
using Offsets = std::array<Index, ir::max_operands>;

inline std::span<const Axis> axes_of(const detail::Space& space) {
  return {space.axes.data(), static_cast<std::size_t>(space.rank)};
}

/// A block has the whole of the axes before `cut`, and a chunk of that one. The last chunk may be
/// short, and then its elements are the first elements of a whole block.
struct Blocks {
  /// A block has at most `capacity` elements, and spans at most `reach` axes. No extent is 0.
  Blocks(std::span<const Axis> space, Index capacity, int reach = max_rank) : axes{space} {
    const int last = std::min(reach, static_cast<int>(axes.size())) - 1;
    while (cut < last && axes[cut].extent <= capacity / 2 / inner) inner *= axes[cut++].extent;
    chunk = axes[cut].extent;
    if (chunk > capacity / inner) {
      // Blocks that are whole vectors and whole cache lines are the fastest.
      const Index unit = std::max<Index>(1, 64 / (inner & -inner));
      chunk = capacity / inner;
      if (chunk > unit) chunk -= chunk % unit;
      count = detail::divide_up(axes[cut].extent, chunk);
      // A very short block would prefetch little of the next one.
      chunk = std::min(chunk, detail::round_up(detail::divide_up(axes[cut].extent, count), unit));
    }
    for (const Axis& axis : axes.subspan(cut + 1)) count *= axis.extent;
  }

  /// Each has the whole first axis, and `rows` places of the second.
  static Blocks of_rows(std::span<const Axis> space, Index rows) {
    Blocks blocks{space, space[0].extent * space[1].extent, 2};
    blocks.chunk = rows;
    blocks.count *= detail::divide_up(space[1].extent, rows);
    return blocks;
  }

  Index elements() const { return inner * chunk; }
  bool are_all_whole() const { return axes[cut].extent % chunk == 0; }

  /// How far an operand usually moves from one block to the next.
  Index step(int operand) const {
    const bool moves_on_cut = chunk < axes[cut].extent || cut + 1 == std::ssize(axes);
    return moves_on_cut ? axes[cut].strides[operand] * chunk : axes[cut + 1].strides[operand];
  }

  std::span<const Axis> axes;
  int cut = 0;
  Index inner = 1;  // elements for each place along `cut`
  Index chunk = 1;
  Index count = 1;
};

inline void move_along(const Axis& axis, Index distance, int operands, Offsets& offsets) {
  for (int k = 0; k < operands; ++k) offsets[k] += distance * axis.strides[k];
}

/// Goes through blocks in order, and follows the first `operands` operands.
class Cursor {
 public:
  Cursor(const Blocks& blocks, int operands, Index block, const Offsets& origin = {})
      : blocks_{blocks}, operands_{operands}, offsets_{origin} {
    Index step = blocks.chunk;
    for (std::size_t k = blocks.cut; block > 0 && k < blocks.axes.size(); ++k, step = 1) {
      const Index steps = detail::divide_up(blocks.axes[k].extent, step);
      places_[k] = block % steps * step;
      block /= steps;
      move_along(blocks.axes[k], places_[k], operands_, offsets_);
    }
  }

  const Offsets& offsets() const { return offsets_; }
  Index place(int axis) const { return places_[axis]; }

  Index elements() const {
    const Index left = blocks_.axes[blocks_.cut].extent - places_[blocks_.cut];
    return blocks_.inner * std::min(blocks_.chunk, left);
  }

  void advance() {
    Index step = blocks_.chunk;
    for (std::size_t k = blocks_.cut; k < blocks_.axes.size(); ++k, step = 1) {
      const bool wraps = places_[k] + step >= blocks_.axes[k].extent;
      if (wraps) step = -places_[k];
      places_[k] += step;
      move_along(blocks_.axes[k], step, operands_, offsets_);
      if (!wraps) return;
    }
  }

 private:
  const Blocks& blocks_;
  int operands_;
  Offsets offsets_;
  std::array<Index, max_rank> places_{};
};

}  // namespace headrace::cpu::fused
