#include "cpu/tile_sums.hpp"

#include <algorithm>
#include <array>

#include "core/index_math.hpp"
#include "cpu/operands.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/tile_sums.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::HWY_NAMESPACE {
namespace {

/// Sums `Count` columns of a tile in one pass down its rows. Positions count reals.
///
/// With complex numbers interleaved, and swap exchanging the two parts of each:
///   along a row     sum a*x = sum a*re(x) + (-1, +1) * swap(sum a*im(x))
///   along a column  sum a*x = ((+1, -1) . sum a*x, (+1, +1) . sum a*swap(x)), lane by lane
template <class T, bool RowSums, bool ColumnSums, int Count>
class Columns {
  using Real = RealOf<T>;
  using V = Vectors<Real>;
  using Vector = typename V::Vector;
  static constexpr Index parts = parts_in<T>;

 public:
  HWY_INLINE Columns(const TileSums& work, Index j)
      : x_{static_cast<const Real*>(work.x_of_rows) + (ColumnSums ? work.tile.row * parts : 0)},
        row_sums_{static_cast<Real*>(work.row_sums)} {
    const detail::Tile& tile = work.tile;
    const auto position = [&](Index row) {
      return std::clamp<Index>(row - tile.row, 0, tile.rows) * parts;
    };
    for (int c = 0; c < Count; ++c) {
      Column& column = columns_[c];
      column.a =
          static_cast<const Real*>(work.a) + (column_start(work.shape, j + c) + tile.row) * parts;
      column.first = position(first_row(work.shape, j + c));
      column.end = position(end_row(work.shape, j + c));
      const T x = RowSums ? static_cast<const T*>(work.x_of_columns)[j + c] : T{};
      column.x_re = V::all(std::real(x));
      column.x_im = V::all(std::imag(x));
      column.straight = column.crossed = V::all(0);
    }
  }

  /// Vectors sit at fixed rows, whatever the matrix's address, so the bits do not depend on it.
  HWY_INLINE void sum() {
    const Index shared_end = columns_.front().end - V::lanes;
    Index at = columns_.front().first / V::lanes * V::lanes;
    for (; at < columns_.back().first; at += V::lanes) step<false>(at);
    for (; at <= shared_end; at += V::lanes) step<true>(at);
    for (; at < columns_.back().end; at += V::lanes) step<false>(at);
  }

  HWY_INLINE void store_column_sums(T* sums) const {
    for (int c = 0; c < Count; ++c) {
      if constexpr (parts == 2) {
        sums[c] = {V::total(hn::Mul(columns_[c].straight, V::pairs(1, -1))),
                   V::total(columns_[c].crossed)};
      } else {
        sums[c] = V::total(columns_[c].straight);
      }
    }
  }

 private:
  struct Column {
    Vector x_re, x_im, straight, crossed;
    const Real* a;
    Index first, end;
  };

  template <bool Whole>
  HWY_INLINE void step(Index at) {
    const Vector x = ColumnSums ? V::load(x_ + at) : V::all(0);
    Vector by_re = RowSums ? V::load(row_sums_ + at) : V::all(0);
    Vector by_im = V::all(0);
#pragma GCC unroll 8
    for (Column& column : columns_) {
      // An absent element zeroes its factor too: x may hold an infinity.
      const typename V::template Span<Whole> span{column.first - at, column.end - at};
      const Vector a = span.load(column.a + at);
      if constexpr (RowSums) by_re = hn::MulAdd(a, span.keep(column.x_re), by_re);
      if constexpr (ColumnSums) column.straight = hn::MulAdd(a, span.keep(x), column.straight);
      if constexpr (RowSums && parts == 2) by_im = hn::MulAdd(a, span.keep(column.x_im), by_im);
      if constexpr (ColumnSums && parts == 2) {
        column.crossed = hn::MulAdd(a, span.keep(V::swap(x)), column.crossed);
      }
    }
    if constexpr (RowSums && parts == 2) by_re = hn::MulAdd(V::swap(by_im), V::pairs(-1, 1), by_re);
    if constexpr (RowSums) V::store(by_re, row_sums_ + at);
  }

  std::array<Column, Count> columns_;
  const Real* x_;
  Real* row_sums_;
};

template <class T, bool RowSums, bool ColumnSums, int Count>
void sum_columns(const TileSums& work, Index c) {
  Columns<T, RowSums, ColumnSums, Count> columns{work, work.tile.column + c};
  columns.sum();
  if constexpr (ColumnSums) columns.store_column_sums(static_cast<T*>(work.column_sums) + c);
}

template <class T, bool RowSums, bool ColumnSums>
void sum_tile_of(const TileSums& work) {
  if constexpr (RowSums) {
    std::fill_n(static_cast<T*>(work.row_sums),
                detail::round_up(work.tile.rows, detail::TILE_ALIGNMENT), T{});
  }
  constexpr int together = 4;
  Index c = 0;
  for (; c + together <= work.tile.columns; c += together) {
    sum_columns<T, RowSums, ColumnSums, together>(work, c);
  }
  for (; c < work.tile.columns; ++c) sum_columns<T, RowSums, ColumnSums, 1>(work, c);
}

}  // namespace

void sum_any_tile(const TileSums& work) {
  with_type(work.type, [&]<class T>(T) {
    if (!work.column_sums) {
      sum_tile_of<T, true, false>(work);
    } else if (!work.row_sums) {
      sum_tile_of<T, false, true>(work);
    } else {
      sum_tile_of<T, true, true>(work);
    }
  });
}

}  // namespace headrace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace::cpu {

HWY_EXPORT(sum_any_tile);

void sum_tile(const TileSums& work) { HWY_DYNAMIC_DISPATCH(sum_any_tile)(work); }

}  // namespace headrace::cpu
#endif
