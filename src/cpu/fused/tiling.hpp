#pragma once

// Cuts a space into tiles. A tile is a box, and a thread keeps it dense, in the order of the axes.

#include "cpu/fused/dims.hpp"
#include "problems/fused.hpp"

namespace headrace::cpu::fused {

using detail::Axis;

/// A bit for each axis of a tiling.
using AxisSet = unsigned;
inline constexpr AxisSet all_axes = ~0U;

inline std::span<const Axis> axes_of(const detail::Space& space) {
  return {space.axes.data(), static_cast<std::size_t>(space.rank)};
}

/// The last tile along an axis may be short. A *shape* has a bit for each axis where that happens.
class Tiling {
 public:
  /// In place of an operand, whose order is that of its strides.
  static constexpr int own_order = -1;

  Tiling() = default;
  explicit Tiling(std::span<const Axis> axes);

  /// Appends an axis, which must outlive this, and returns its bit. A tile has one place along it.
  AxisSet add(const Axis& axis);

  /// How many elements a tile has along an operand's fastest axes, as far as the first that it
  /// cuts.
  Index run(int operand, AxisSet among = all_axes) const;

  /// The axis where that run ends, if any.
  AxisSet cut_of(int operand) const;

  /// Lengthens that run to about `elements`. Each order cuts one axis, so three orders may be used.
  void grow(int operand, Index elements, AxisSet among = all_axes);

  /// Lengthens it until a tile has about `capacity` elements.
  void fill(int operand, Index capacity);

  /// Ends the growth. Successive tiles will move along the axes of `first` before the others.
  void settle(AxisSet first = 0);

  int rank() const { return axes_.size(); }
  const Axis& axis(int k) const { return *axes_[k].axis; }
  int shapes() const { return shapes_; }
  Index side(int k, int shape = 0) const {
    return (shape & axes_[k].short_bit) != 0 ? axis(k).extent % axes_[k].side : axes_[k].side;
  }
  /// The same shape, but whole along some axes.
  int whole_along(int shape, AxisSet axes) const;
  Index elements(int shape = 0, AxisSet among = all_axes) const;
  Index tiles(AxisSet among = all_axes) const;

  /// From an operand to the dense tile, in units of `size`.
  Dims dims(int shape, int operand, Index size, AxisSet among = all_axes) const;

 private:
  friend class Cursor;

  struct Cut {
    const Axis* axis;
    Index side;
    Index tiles;
    int short_bit;
  };

  AxisList<int> order_of(int operand, AxisSet among) const;

  AxisList<Cut> axes_;
  AxisList<int> walk_;  // the axes that have several tiles
  int shapes_ = 1;
};

/// Goes through tiles in order, and follows the first `operands` operands. After the last tile
/// comes the first.
class Cursor {
 public:
  Cursor(const Tiling& tiling, int operands, Index tile);

  /// In elements.
  Index offset(int operand) const { return offsets_[operand]; }
  int shape() const { return shape_; }

  void advance() {
    for (const int k : tiling_.walk_) {
      const bool wraps = places_[k] + 1 == tiling_.axes_[k].tiles;
      move(k, wraps ? -places_[k] : 1);
      if (!wraps) return;
    }
  }

 private:
  void move(int k, Index tiles) {
    const Tiling::Cut& cut = tiling_.axes_[k];
    places_[k] += tiles;
    shape_ = places_[k] + 1 == cut.tiles ? shape_ | cut.short_bit : shape_ & ~cut.short_bit;
    for (int j = 0; j < operands_; ++j) offsets_[j] += tiles * cut.side * cut.axis->strides[j];
  }

  const Tiling& tiling_;
  int operands_;
  int shape_ = 0;
  std::array<Index, ir::max_operands> offsets_{};
  std::array<Index, max_axes> places_;
};

}  // namespace headrace::cpu::fused
