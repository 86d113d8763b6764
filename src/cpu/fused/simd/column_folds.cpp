#include "cpu/fused/simd/column_folds.hpp"

#include <array>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/fused/simd/column_folds.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/fused/simd/widening-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::fused::HWY_NAMESPACE {
namespace {

using Kind = ColumnFold::Kind;

/// Vectors that go down together, which hides the latency of each one's fold.
constexpr int together = 4;

/// How many reals are added one after another.
constexpr Index leaf_rows = 32;

template <class Step>
HWY_INLINE void for_each_vector(const Step& step) {
#pragma GCC unroll 4
  for (int v = 0; v < together; ++v) step(v);
}

/// Goes through the columns of all the matrices, a few vectors at a time. The last vector of a row
/// overlaps the one before. A complex number is `Parts` columns.
template <class Stored, class Lane, Index Parts = 1>
class Columns {
 public:
  static constexpr hn::ScalableTag<Lane> d{};
  static constexpr Index lanes = hn::MaxLanes(d);
  using Vector = hn::Vec<hn::ScalableTag<Lane>>;
  using Vectors = std::array<Vector, together>;

  HWY_INLINE Columns(const std::byte* terms, const std::byte* limit, const Matrices& matrices,
                     Prefetcher& prefetcher)
      : prefetcher_{prefetcher},
        terms_{reinterpret_cast<const Stored*>(terms)},
        limit_{limit},
        matrices_{matrices} {}

  /// Returns whether there were any columns left. The last vector may be taken several times.
  HWY_INLINE bool take_next() {
    if (member_ == std::ssize(matrices_.starts)) return false;
    const Index width = Parts * matrices_.width;
    const Index last = std::max<Index>(width - lanes, 0);
    Place next{};
    for_each_vector([&](int v) HWY_ATTR {
      if (member_ < std::ssize(matrices_.starts)) {
        const Index column = std::min(column_, last);
        next = {terms_ + Parts * matrices_.starts[member_] + column, member_ * width + column,
                column};
        column_ += lanes;
        member_ += Index{column_ >= width};
        if (column_ >= width) column_ = 0;
      }
      places_[v] = next;
    });
    return true;
  }

  HWY_INLINE Index rows() const { return matrices_.rows; }
  HWY_INLINE Index state(int v) const { return places_[v].state; }
  HWY_INLINE Vector top(int v) const { return load_as(d, address(v, 0)); }

  /// Calls step(v, terms) for some of the whole rows, and then next().
  template <class Step, class Next = void (*)()>
  HWY_INLINE void go_down(Index first, Index end, const Step& step, const Next& next = [] {}) {
    for (Index row = first; row < end; ++row) {
      prefetcher_.pace(together * lanes * Index{sizeof(Stored)});
      for_each_vector([&](int v) HWY_ATTR { step(v, load_as(d, address(v, row))); });
      next();
    }
  }

  /// Calls step(v, terms, the lanes that have one) for the short row, if there is one.
  template <class Step>
  HWY_INLINE void end_with(const Step& step) const {
    if (matrices_.rest == 0) return;
    for_each_vector([&](int v) HWY_ATTR {
      const Index count = std::clamp<Index>(Parts * matrices_.rest - places_[v].column, 0, lanes);
      step(v, load_before(d, address(v, rows()), limit_),
           hn::FirstN(d, static_cast<std::size_t>(count)));
    });
  }

 private:
  struct Place {
    const Stored* top;
    Index state;
    Index column;
  };

  HWY_INLINE const Stored* address(int v, Index row) const {
    return places_[v].top + row * Parts * matrices_.pitch;
  }

  Prefetcher& prefetcher_;
  const Stored* terms_;
  const std::byte* limit_;
  Matrices matrices_;
  Index member_ = 0;
  Index column_ = 0;
  std::array<Place, together> places_;
};

template <class Vector>
HWY_INLINE void store_field(Vector values, std::byte* field, Index state) {
  hn::StoreU(values, hn::DFromV<Vector>{}, reinterpret_cast<hn::TFromV<Vector>*>(field) + state);
}

/// Calls use(64-bit integers, their first lane) for each vector that narrower ones make.
template <class Vector, class Use>
HWY_INLINE void for_each_widened(Vector narrow, const Use& use) {
  constexpr hn::DFromV<Vector> d;
  constexpr hn::ScalableTag<std::uint64_t> wide;
  std::array<hn::TFromV<Vector>, hn::MaxLanes(d)> lanes;
  hn::StoreU(narrow, d, lanes.data());
  for (Index k = 0; k < std::ssize(lanes); k += hn::MaxLanes(wide))
    use(load_as(wide, &lanes[k]), k);
}

/// The bits of a term that `abs` keeps, if the fold takes it.
template <class Tag>
HWY_INLINE auto kept_bits(Tag d, const ColumnFold& fold) {
  return hn::Not(fold.takes_abs ? hn::SignBit(d) : hn::Zero(d));
}

template <class Stored, class Lane, bool Squares = false, Index Parts = 1>
HWY_FLATTEN void add(const ColumnFold& fold, std::byte* states, [[maybe_unused]] Index pitch,
                     const std::byte* terms, const std::byte* limit, const Matrices& matrices,
                     Prefetcher& prefetcher) {
  Columns<Stored, Lane, Parts> columns{terms, limit, matrices, prefetcher};
  using Vector = typename decltype(columns)::Vector;
  constexpr hn::ScalableTag<Lane> d;
  const Vector kept = kept_bits(d, fold);
  const auto plus = [=](Vector sum, Vector x) HWY_ATTR {
    if constexpr (Squares) return hn::MulAdd(x, x, sum);
    return hn::Add(sum, std::is_integral_v<Lane> || Parts == 2 ? x : hn::And(x, kept));
  };
  while (columns.take_next()) {
    const std::array zeros{hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
    auto sums = zeros;
    for (Index row = 0; row < columns.rows(); row += leaf_rows) {
      auto leaves = zeros;
      columns.go_down(row, std::min(row + leaf_rows, columns.rows()),
                      [&](int v, Vector x) HWY_ATTR { leaves[v] = plus(leaves[v], x); });
      for_each_vector([&](int v) HWY_ATTR { sums[v] = hn::Add(sums[v], leaves[v]); });
    }
    columns.end_with([&](int v, Vector x, auto has_term)
                         HWY_ATTR { sums[v] = plus(sums[v], hn::IfThenElseZero(has_term, x)); });
    for_each_vector([&](int v) HWY_ATTR {
      const Index state = columns.state(v);
      if constexpr (std::is_integral_v<Lane>) {
        for_each_widened(
            sums[v], [&](auto wide, Index k) HWY_ATTR { store_field(wide, states, state + k); });
      } else if constexpr (Parts == 2) {
        constexpr hn::Half<hn::ScalableTag<Lane>> half;
        store_field(hn::LowerHalf(half, hn::ConcatEven(d, sums[v], sums[v])), states, state / 2);
        store_field(hn::LowerHalf(half, hn::ConcatOdd(d, sums[v], sums[v])), states + pitch,
                    state / 2);
      } else {
        store_field(sums[v], states, state);
      }
    });
  }
}

/// Bits whose change turns any search into one for the greatest real or signed integer.
template <class Tag>
HWY_INLINE auto flipped_bits(Tag d, const ColumnFold& fold) {
  if constexpr (std::is_floating_point_v<hn::TFromD<Tag>>) {
    return fold.seeks_least ? hn::SignBit(d) : hn::Zero(d);
  } else {
    const auto sign = is_signed_integer(fold.stored) ? hn::Zero(d) : hn::SignBit(d);
    return fold.seeks_least ? hn::Not(sign) : sign;
  }
}

/// A NaN is the most extreme. With `FindsPlace`, the first of equals wins.
template <class Stored, class Lane, bool FindsPlace>
HWY_FLATTEN void seek(const ColumnFold& fold, std::byte* states, [[maybe_unused]] Index pitch,
                      const std::byte* terms, const std::byte* limit, const Matrices& matrices,
                      Prefetcher& prefetcher) {
  Columns<Stored, Lane> columns{terms, limit, matrices, prefetcher};
  using Vector = typename decltype(columns)::Vector;
  constexpr hn::ScalableTag<Lane> d;
  constexpr hn::RebindToUnsigned<hn::ScalableTag<Lane>> counts;
  constexpr bool is_real = std::is_floating_point_v<Lane>;
  const Vector kept = kept_bits(d, fold);
  const Vector flipped = flipped_bits(d, fold);
  const auto key_of = [=](Vector x)
                          HWY_ATTR { return hn::Xor(is_real ? hn::And(x, kept) : x, flipped); };
  while (columns.take_next()) {
    std::array<Vector, together> best;
    std::array best_rows{hn::Zero(counts), hn::Zero(counts), hn::Zero(counts), hn::Zero(counts)};
    auto row = hn::Set(counts, 1);
    const auto offer = [&](int v, Vector key) HWY_ATTR {
      auto wins = hn::Gt(key, best[v]);
      if constexpr (is_real && FindsPlace)
        wins = hn::AndNot(hn::Ge(best[v], key), hn::Eq(best[v], best[v]));
      if constexpr (is_real && !FindsPlace) wins = hn::Or(wins, hn::IsNaN(key));
      best[v] = is_real ? hn::IfThenElse(wins, key, best[v]) : hn::Max(key, best[v]);
      if (FindsPlace)
        best_rows[v] = hn::IfThenElse(hn::RebindMask(counts, wins), row, best_rows[v]);
    };
    for_each_vector([&](int v) HWY_ATTR { best[v] = key_of(columns.top(v)); });
    columns.go_down(
        1, columns.rows(), [&](int v, Vector x) HWY_ATTR { offer(v, key_of(x)); },
        [&]() HWY_ATTR { row = hn::Add(row, hn::Set(counts, 1)); });
    columns.end_with([&](int v, Vector x, auto has_term)
                         HWY_ATTR { offer(v, hn::IfThenElse(has_term, key_of(x), best[v])); });
    for_each_vector([&](int v) HWY_ATTR {
      const Index state = columns.state(v);
      auto extremes = hn::BitCast(counts, hn::Xor(best[v], flipped));
      // Any byte but 0 is true.
      if (sizeof(Lane) == 1 && fold.stored == Type::boolean)
        extremes = hn::Min(extremes, hn::Set(counts, 1));
      store_field(hn::BitCast(d, extremes), states, state);
      if constexpr (FindsPlace) {
        for_each_widened(best_rows[v], [&](auto rows, Index k) HWY_ATTR {
          constexpr hn::DFromV<decltype(rows)> wide;
          constexpr hn::Repartition<std::uint32_t, decltype(wide)> halves;
          auto places =
              hn::Add(hn::Set(wide, matrices.first_place),
                      hn::MulEven(hn::BitCast(halves, rows), hn::Set(halves, matrices.row_places)));
          if (matrices.places) places = hn::Add(places, load_as(wide, matrices.places + state + k));
          store_field(places, states + pitch, state + k);
        });
      }
    });
  }
}

/// The fields of Folds::variance: the count, the first term, the mean's offset from that, and the
/// sum of squared distances from the mean. The second pass finds the terms in cache.
template <class Stored, class Real>
HWY_FLATTEN void find_variance(const ColumnFold&, std::byte* states, Index pitch,
                               const std::byte* terms, const std::byte* limit,
                               const Matrices& matrices, Prefetcher& prefetcher) {
  Columns<Stored, Real> columns{terms, limit, matrices, prefetcher};
  using Vector = typename decltype(columns)::Vector;
  constexpr hn::ScalableTag<Real> d;
  while (columns.take_next()) {
    std::array<Vector, together> counts, firsts, offsets, squares;
    for_each_vector([&](int v) HWY_ATTR {
      counts[v] = hn::Set(d, static_cast<Real>(columns.rows()));
      firsts[v] = columns.top(v);
      offsets[v] = squares[v] = hn::Zero(d);
    });
    const auto add_offset = [&](int v, Vector x)
                                HWY_ATTR { offsets[v] = offsets[v] + (x - firsts[v]); };
    columns.go_down(1, columns.rows(), add_offset);
    columns.end_with([&](int v, Vector x, auto has_term) HWY_ATTR {
      add_offset(v, hn::IfThenElse(has_term, x, firsts[v]));
      counts[v] = counts[v] + hn::IfThenElseZero(has_term, hn::Set(d, 1));
    });
    for_each_vector([&](int v) HWY_ATTR { offsets[v] = offsets[v] / counts[v]; });
    const auto distance = [&](int v, Vector x) HWY_ATTR { return (x - firsts[v]) - offsets[v]; };
    const auto add_square = [&](int v, Vector x)
                                HWY_ATTR { squares[v] = hn::MulAdd(x, x, squares[v]); };
    columns.go_down(0, columns.rows(),
                    [&](int v, Vector x) HWY_ATTR { add_square(v, distance(v, x)); });
    columns.end_with([&](int v, Vector x, auto has_term)
                         HWY_ATTR { add_square(v, hn::IfThenElseZero(has_term, distance(v, x))); });
    for_each_vector([&](int v) HWY_ATTR {
      store_field(counts[v], states, columns.state(v));
      store_field(firsts[v], states + pitch, columns.state(v));
      store_field(offsets[v], states + 2 * pitch, columns.state(v));
      store_field(squares[v], states + 3 * pitch, columns.state(v));
    });
  }
}

/// The `Count` fields of some states, of which all but the last are of type T.
template <class T, class Last, std::size_t Count>
struct Fields {
  HWY_INLINE explicit Fields(std::byte* const* slots)
      : last{reinterpret_cast<Last*>(slots[Count - 1])} {
    for (std::size_t k = 0; k + 1 < Count; ++k) first[k] = reinterpret_cast<T*>(slots[k]);
  }

  std::array<T*, Count - 1> first;
  Last* last;
};

template <class T, bool SeeksLeast>
void merge_places(std::byte* const* results, std::byte* const* states, Index count) {
  const Fields<T, Index, 2> result{results}, earlier{states}, later{states + 2};
#pragma omp simd
  for (Index k = 0; k < count; ++k) {
    const T a = earlier.first[0][k], b = later.first[0][k];
    const Index a_place = earlier.last[k], b_place = later.last[k];
    const auto beats = [](T x, T y) { return !(SeeksLeast ? y <= x : x <= y) & !std::isnan(y); };
    const bool takes_later = beats(b, a) | (!beats(a, b) & (b_place < a_place));
    result.first[0][k] = takes_later ? b : a;
    result.last[k] = takes_later ? b_place : a_place;
  }
}

/// Chan's update, as in Folds::variance.
template <class Real>
void merge_variances(std::byte* const* results, std::byte* const* states, Index count) {
  const Fields<Real, Real, 4> result{results}, earlier{states}, later{states + 4};
#pragma omp simd
  for (Index k = 0; k < count; ++k) {
    const Real a_count = earlier.first[0][k], b_count = later.first[0][k];
    const Real a_first = earlier.first[1][k], b_first = later.first[1][k];
    const Real a_offset = earlier.first[2][k];
    const Real first = a_count == 0 ? b_first : a_first;
    const Real distance = (b_first - first) + (later.first[2][k] - a_offset);
    const Real shift = distance * (b_count / std::max<Real>(a_count + b_count, 1));
    result.last[k] = earlier.last[k] + later.last[k] + shift * a_count * distance;
    result.first[0][k] = a_count + b_count;
    result.first[1][k] = first;
    result.first[2][k] = a_offset + shift;
  }
}

template <class Lane>
void take(ColumnFold& fold, ColumnFold::Loop loop, Index parts = 1) {
  fold.loop = loop;
  fold.lanes = Index{hn::MaxLanes(hn::ScalableTag<Lane>{})} / parts;
}

template <class Stored>
void choose_for(ColumnFold& fold) {
  const bool seeks = fold.kind == Kind::extreme || fold.kind == Kind::place_of_extreme;
  using State = std::conditional_t<std::is_class_v<Stored>, float, Stored>;
  if (fold.kind == Kind::place_of_extreme)
    fold.merge = fold.seeks_least ? merge_places<State, true> : merge_places<State, false>;
  if constexpr (std::is_integral_v<Stored>) {
    using Key = std::make_signed_t<Stored>;
    if (seeks)
      return take<Key>(fold,
                       fold.kind == Kind::extreme ? seek<Key, Key, false> : seek<Key, Key, true>);
    if constexpr (sizeof(Stored) == 8) {
      take<Key>(fold, add<Key, Key>);
    } else {
      take<hwy::MakeWide<Stored>>(fold, add<Stored, hwy::MakeWide<Stored>>);
    }
  } else {
    using Real = State;
    if (fold.kind == Kind::variance) fold.merge = merge_variances<Real>;
    constexpr std::array<ColumnFold::Loop, 5> by_kind{
        add<Stored, Real>, add<Stored, Real, true>, seek<Stored, Real, false>,
        seek<Stored, Real, true>, find_variance<Stored, Real>};
    take<Real>(fold, by_kind[static_cast<std::size_t>(fold.kind)]);
  }
}

}  // namespace

void choose_column_loop(ColumnFold& fold) {
  if (fold.stored == Type::c32) return take<float>(fold, add<float, float, false, 2>, 2);
  if (fold.stored == Type::c64) return take<double>(fold, add<double, double, false, 2>, 2);
  with_stored_type(fold.stored, [&]<class Stored>(Stored) { choose_for<Stored>(fold); });
}

}  // namespace headrace::cpu::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace::cpu::fused {

HWY_EXPORT(choose_column_loop);

void find_loop(ColumnFold& fold) { HWY_DYNAMIC_DISPATCH(choose_column_loop)(fold); }

}  // namespace headrace::cpu::fused
#endif
