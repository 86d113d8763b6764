#include "cpu/level2/block_sums.hpp"

#include <algorithm>
#include <array>

#include "cpu/operands.hpp"
#include "cpu/prefetch.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/level2/block_sums.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::HWY_NAMESPACE {
namespace {

using namespace detail;

constexpr Index short_column_bytes = 8 << 10;

/// How much a pass asks for ahead of its loads, over all its columns. More would not stay in L1.
constexpr Index bytes_in_flight = 8 << 10;

/// The hardware prefetcher follows long columns. Short ones that lie end to end, read several at a
/// time, look to it like one stream that jumps back and forth.
bool needs_prefetches(const Shape& shape, const BlockSums& block, Index element_bytes) {
  const Index length = std::min(shape.below + shape.above + 2, block.rows);
  const Index pitch = shape.pitch + shape.curve * block.column;
  return pitch <= length + length / 2 + 8 && length * element_bytes <= short_column_bytes;
}

/// Better than prefetching is for each column of a pass to come from its own part of the block,
/// which makes sequential streams. The order of the row sums changes, so this must not depend on
/// the block's rows.
bool spreads_columns(const Shape& shape, const BlockSums& block, Index element_bytes) {
  return shape.curve == 0 && shape.pitch * element_bytes < short_column_bytes &&
         block.columns >= 32;
}

/// Sums a block's columns, `Count` of them in each pass down its rows. Positions count reals from
/// the block's first row. Vectors sit at rows that do not depend on the matrix's address, and so
/// neither do the bits.
///
/// With complex numbers interleaved, and swap exchanging the two parts of each:
///   along a row     sum a*x = sum a*re(x) + (-1, +1) * swap(sum a*im(x))
///   along a column  sum a*x = ((+1, -1) . sum a*x, (+1, +1) . sum a*swap(x)), lane by lane
/// Conjugating a changes only the signs.
///
/// A `Dense` block is referenced throughout and is not prefetched, so its passes cost less to
/// start.
template <class Stored, bool RowSums, bool ColumnSums, int Count, bool Dense = false>
class ColumnPasses {
  using T = Wide<Stored>;
  using Real = RealOf<T>;
  using V = Vectors<Real>;
  using Vector = typename V::Vector;
  static constexpr Index parts = parts_in<T>;
  static constexpr Index step_bytes = Count * V::lanes * sizeof(PartOf<Stored>);
  static constexpr Index lead = bytes_in_flight / Count / sizeof(PartOf<Stored>);  // in a column
  static_assert(V::lanes >= 2, "a vector must hold a complex number");

 public:
  /// Sums the block's columns [first, end).
  static HWY_INLINE void sum(const Shape& shape, const ProductTerms& terms, const BlockSums& block,
                             Index first, Index end) {
    ColumnPasses passes{shape, terms, block, block.column + first};
    const auto* const x = static_cast<const Real*>(block.x_of_columns);
    auto* const sums = static_cast<Real*>(block.column_sums);
    const bool spreads = Dense && spreads_columns(shape, block, sizeof(Stored));
    const Index apart = spreads ? (end - first) / Count : 1;
    for (Index c = first; c + (Count - 1) * apart < end; c += spreads ? 1 : Count) {
      passes.begin(RowSums ? x + c * parts : nullptr, apart);
      passes.run_down();
      if constexpr (ColumnSums) passes.add_column_sums(sums + c * parts, apart);
      if (spreads) passes.next_column_ = passes.columns_.front().a + passes.pitch_;
      passes.top_ += Count * parts;
      passes.bottom_ += Count * parts;
    }
  }

 private:
  struct Column {
    Vector x_re, x_im, straight, crossed;
    const PartOf<Stored>* a;
  };

  HWY_INLINE ColumnPasses(const Shape& shape, const ProductTerms& terms, const BlockSums& block,
                          Index j)
      : x_{static_cast<const Real*>(block.x_of_rows)},
        row_sums_{static_cast<Real*>(block.row_sums)},
        next_column_{static_cast<const PartOf<Stored>*>(block.a) +
                     (column_start(shape, j) + block.row) * parts},
        pitch_{(shape.pitch + shape.curve * j) * parts},
        curve_{shape.curve * parts},
        top_{(j - shape.above - block.row) * parts},
        bottom_{(j + shape.below + 1 - block.row) * parts},
        height_{block.rows * parts},
        prefetch_step_{Dense || !needs_prefetches(shape, block, sizeof(Stored)) ? 0
                       : block.backwards                                        ? -step_bytes
                                                                                : step_bytes} {
    const Vector plus = V::all(1);
    const Vector plus_minus = V::pairs(1, -1);
    by_re_signs_ = terms.rows == SUM_CONJUGATE ? plus_minus : plus;
    by_im_signs_ = terms.rows == SUM_CONJUGATE ? plus : V::pairs(-1, 1);
    straight_signs_ = terms.columns == SUM_CONJUGATE ? plus : plus_minus;
    crossed_signs_ = terms.columns == SUM_CONJUGATE ? plus_minus : plus;
  }

  HWY_INLINE void begin(const Real* x, Index apart) {
#pragma GCC unroll 8
    for (int c = 0; c < Count; ++c) {
      Column& column = columns_[c];
      column.a = next_column_;
      next_column_ += pitch_ * apart;
      pitch_ += curve_;
      column.x_re = V::all(RowSums ? x[c * apart * parts] : 0);
      column.x_im = V::all(RowSums ? x[c * apart * parts + parts - 1] : 0);
      column.straight = column.crossed = V::all(0);
    }
  }

  HWY_INLINE void run_down() {
    if constexpr (Dense) {
      Index at = 0;
      for (; at + V::lanes <= height_; at += V::lanes) step<true>(at);
      if (at < height_) step<false>(at);
    } else {
      run_down_between_edges();
    }
  }

  HWY_INLINE void run_down_between_edges() {
    constexpr Index stagger = (Count - 1) * parts;
    const Index last_whole = std::min(bottom_, height_) - V::lanes;
    const Index end = std::min(bottom_ + stagger, height_);
    Index at = std::max<Index>(top_, 0);
    // Store forwarding works only if the row sums are loaded in the vectors that the last pass
    // stored.
    if constexpr (RowSums) at &= -V::lanes;
    aim_prefetches(at);
    for (; at < std::min(top_ + stagger, end); at += V::lanes) step<false>(at);
    // With this much arithmetic, the core's own look-ahead holds too few loads.
    if constexpr (prefetches_streams && RowSums && ColumnSums && parts == 2 && Count > 1) {
      if (last_whole - at >= lead) {
        const Index next_start = Count * pitch_ + std::max<Index>(top_ + Count * parts, 0);
        at = run_prefetching(at, last_whole, next_start - end);
      }
    }
    for (; at <= last_whole; at += V::lanes) step<true>(at);
    for (; at < end; at += V::lanes) step<false>(at);
  }

  /// Whole steps up to `last`, which fetch each column `lead` ahead. The hardware prefetcher would
  /// start anew in each pass, so near the end these fetch the next one, which is `jump` further on.
  HWY_INLINE Index run_prefetching(Index at, Index last, Index jump) {
    for (; at <= last; at += V::lanes) {
      const Index ahead = at + lead + (at + lead > last + V::lanes ? jump : 0);
#pragma GCC unroll 8
      for (int c = 0; c < Count; ++c) prefetch<line_bytes>(columns_[c].a + ahead);
      add_step<true>(at);
    }
    return at;
  }

  /// Each pass fetches about as much as it reads, in memory's order, from a little way beyond it.
  HWY_INLINE void aim_prefetches(Index at) {
    const auto* const edge = (prefetch_step_ < 0 ? columns_.front().a : columns_.back().a) + at;
    ahead_ = reinterpret_cast<const std::byte*>(edge) + prefetch_step_ * ((6 << 10) / step_bytes);
  }

  template <bool Whole>
  HWY_INLINE void step(Index at) {
    if (!Dense && prefetch_step_ != 0) {
      prefetch<step_bytes>(ahead_);
      ahead_ += prefetch_step_;
    }
    add_step<Whole>(at);
  }

  template <bool Whole>
  HWY_INLINE void add_step(Index at) {
    const Index top = std::max(top_ - at, -Count * parts);
    const Index bottom = std::min(bottom_ - at, V::lanes);
    const Vector past_block = V::lanes_from(Whole ? 0 : std::min(height_ - at, V::lanes));
    Vector x = V::all(0);
    if constexpr (ColumnSums) {
      x = Whole ? V::load(x_ + at) : V::load_where(hn::Not(past_block), x_ + at);
    }
    Vector sums = V::all(0);
    Vector by_re = V::all(0);
    Vector by_im = V::all(0);
#pragma GCC unroll 8
    for (int c = 0; c < Count; ++c) {
      Column& column = columns_[c];
      Vector a, x_re = column.x_re, x_im = column.x_im, x_down = x;
      if constexpr (Whole) {
        a = V::load(column.a + at);
        if constexpr (parts == 2 || (RowSums && ColumnSums)) V::hold_in_register(a);
      } else {
        const Vector present =
            Dense ? hn::Not(past_block)
                  : hn::AndNot(hn::Or(V::lanes_from(bottom, c * parts), past_block),
                               V::lanes_from(top, c * parts));
        a = V::load_where(present, column.a + at);
        // An absent element zeroes its factor too: x may hold an infinity.
        x_re = hn::And(x_re, present);
        x_im = hn::And(x_im, present);
        x_down = hn::And(x, present);
      }
      if constexpr (RowSums) by_re = hn::MulAdd(a, x_re, by_re);
      if constexpr (RowSums && parts == 2) by_im = hn::MulAdd(a, x_im, by_im);
      if constexpr (ColumnSums) column.straight = hn::MulAdd(a, x_down, column.straight);
      if constexpr (ColumnSums && parts == 2) {
        column.crossed = hn::MulAdd(a, V::swap(x_down), column.crossed);
      }
      // Row sums round alike in passes of 4 and of 8, so a block's rows may be cut anywhere.
      if (RowSums && (c % 4 == 3 || c == Count - 1)) {
        // The earlier sums join last, so that short passes need not wait for each other.
        if (c < 4) sums = V::load(row_sums_ + at);
        if constexpr (parts == 2) {
          sums = hn::MulAdd(V::swap(by_im), by_im_signs_, hn::MulAdd(by_re, by_re_signs_, sums));
        } else {
          sums = hn::Add(by_re, sums);
        }
        by_re = by_im = V::all(0);
      }
    }
    if constexpr (RowSums) V::store(sums, row_sums_ + at);
  }

  HWY_INLINE void add_column_sums(Real* sums, Index apart) const {
    std::array<Vector, Count * parts> lanes;
#pragma GCC unroll 8
    for (int c = 0; c < Count; ++c) {
      if constexpr (parts == 2) {
        lanes[c * parts] = hn::Mul(columns_[c].straight, straight_signs_);
        lanes[c * parts + 1] = hn::Mul(columns_[c].crossed, crossed_signs_);
      } else {
        lanes[c] = columns_[c].straight;
      }
    }
    if (apart == 1) return V::add_totals(lanes, sums);
    std::array<Real, Count * parts> totals{};
    V::add_totals(lanes, totals.data());
    for (Index k = 0; k < Count * parts; ++k)
      sums[k / parts * apart * parts + k % parts] += totals[k];
  }

  std::array<Column, Count> columns_;
  Vector by_re_signs_, by_im_signs_, straight_signs_, crossed_signs_;
  const Real* x_;
  Real* row_sums_;
  const PartOf<Stored>* next_column_;
  Index pitch_;
  Index curve_;
  Index top_;  // where the pass's first column would begin and end, if the block had no edges
  Index bottom_;
  Index height_;
  Index prefetch_step_;
  const std::byte* ahead_ = nullptr;
};

template <class Stored, bool RowSums, bool ColumnSums>
void sum_block(const Shape& shape, const ProductTerms& terms, const BlockSums& block) {
  Index done = 0;
  const auto sum = [&]<int Count, bool Dense>() HWY_ATTR {
    const Index end = block.columns & -Index{Count};
    if (done == end) return;
    ColumnPasses<Stored, RowSums, ColumnSums, Count, Dense>::sum(shape, terms, block, done, end);
    done = end;
  };
  // Old instruction sets and emulated vectors go without what is slowest to compile.
  if constexpr (HWY_NATIVE_FMA && RowSums != ColumnSums && !is_narrow<Stored>) {
    const bool is_dense = references(shape, block.row + block.rows - 1, block.column) &&
                          references(shape, block.row, block.column + block.columns - 1);
    if (is_dense && (spreads_columns(shape, block, sizeof(Stored)) ||
                     !needs_prefetches(shape, block, sizeof(Stored)))) {
      sum.template operator()<8 / parts_in<Stored>, true>();
    }
  }
  if constexpr (HWY_TARGET != HWY_EMU128) sum.template operator()<4, false>();
  sum.template operator()<1, false>();
}

}  // namespace

BlockSummers choose_summers(Type type) {
  BlockSummers chosen{};
  with_stored_type(type, [&]<class Stored>(Stored) {
    chosen = {sum_block<Stored, true, false>, sum_block<Stored, false, true>,
              sum_block<Stored, true, true>};
  });
  return chosen;
}

}  // namespace headrace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace::cpu {

HWY_EXPORT(choose_summers);

BlockSummers block_summers(Type type) { return HWY_DYNAMIC_DISPATCH(choose_summers)(type); }

}  // namespace headrace::cpu
#endif
