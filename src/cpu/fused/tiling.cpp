#include "cpu/fused/tiling.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/index_math.hpp"

namespace headrace::cpu::fused {

Tiling::Tiling(std::span<const Axis> axes) {
  for (const Axis& axis : axes) add(axis);
}

AxisSet Tiling::add(const Axis& axis) {
  if (axis.extent <= 1) return 0;
  axes_.push({&axis, 1, 1, 0});
  return 1U << (rank() - 1);
}

AxisList<int> Tiling::order_of(int operand, AxisSet among) const {
  const auto stride = [&](int k) {
    return operand == own_order ? 1 : std::abs(axis(k).strides[operand]);
  };
  AxisList<int> order;
  for (int k = 0; k < rank(); ++k) {
    if ((among >> k & 1) != 0 && stride(k) != 0) order.insert(k, stride);
  }
  return order;
}

Index Tiling::run(int operand, AxisSet among) const {
  Index elements = 1;
  for (const int k : order_of(operand, among)) {
    elements *= axes_[k].side;
    if (axes_[k].side < axis(k).extent) break;
  }
  return elements;
}

AxisSet Tiling::cut_of(int operand) const {
  for (const int k : order_of(operand, all_axes)) {
    if (axes_[k].side < axis(k).extent) return 1U << k;
  }
  return 0;
}

void Tiling::grow(int operand, Index elements, AxisSet among) {
  Index inner = 1;
  for (const int k : order_of(operand, among)) {
    const Index extent = axis(k).extent;
    Index& side = axes_[k].side;
    if (extent * inner <= elements + elements / 2) side = extent;
    if (side < extent) {
      const Index most = elements / inner;
      if (most <= side) return;
      // Runs of whole vectors and whole cache lines are the fastest, and a short tile is the
      // slowest.
      const Index unit =
          std::clamp<Index>(64 / (inner & -inner), 1, detail::power_of_two_below(most));
      const Index tiles = detail::divide_up(extent, most / unit * unit);
      side = std::max(side, detail::round_up(detail::divide_up(extent, tiles), unit));
      return;
    }
    inner *= extent;
  }
}

void Tiling::fill(int operand, Index capacity) {
  Index size = elements();
  if (size == 1) return grow(operand, capacity);
  // The run may take in axes that the tile has already.
  for (Index earlier = 0; size > earlier && 3 * size <= 2 * capacity; size = elements()) {
    earlier = size;
    grow(operand, run(operand) * capacity / size);
  }
}

void Tiling::settle(AxisSet first) {
  for (int k = 0; k < rank(); ++k) {
    Cut& cut = axes_[k];
    if (cut.side == axis(k).extent) continue;
    cut.tiles = detail::divide_up(axis(k).extent, cut.side);
    if (cut.tiles * cut.side > axis(k).extent) cut.short_bit = std::exchange(shapes_, 2 * shapes_);
    walk_.insert(k, [first](int own) { return ~first >> own & 1; });
  }
}

int Tiling::whole_along(int shape, AxisSet axes) const {
  for (const int k : walk_) shape &= (axes >> k & 1) != 0 ? ~axes_[k].short_bit : ~0;
  return shape;
}

Index Tiling::elements(int shape, AxisSet among) const {
  Index product = 1;
  for (int k = 0; k < rank(); ++k) product *= (among >> k & 1) != 0 ? side(k, shape) : 1;
  return product;
}

Index Tiling::tiles(AxisSet among) const {
  Index product = 1;
  for (const int k : walk_) product *= (among >> k & 1) != 0 ? axes_[k].tiles : 1;
  return product;
}

Dims Tiling::dims(int shape, int operand, Index size, AxisSet among) const {
  Dims dims;
  Index dense = size;
  for (int k = 0; k < rank(); ++k) {
    const Index extent = side(k, shape);
    if ((among >> k & 1) == 0 || extent == 1) continue;
    dims.push({extent, axis(k).strides[operand] * size, std::exchange(dense, dense * extent)});
  }
  return dims;
}

Cursor::Cursor(const Tiling& tiling, int operands, Index tile)
    : tiling_{tiling}, operands_{operands} {
  for (const int k : tiling.walk_) {
    places_[k] = 0;
    if (tile == 0) continue;
    move(k, tile % tiling.axes_[k].tiles);
    tile /= tiling.axes_[k].tiles;
  }
}

}  // namespace headrace::cpu::fused
