#include "cpu/level2/elementwise.hpp"

#include <algorithm>
#include <array>

#include "cpu/operands.hpp"
#include "cpu/prefetch.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/level2/elementwise.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::HWY_NAMESPACE {
namespace {

using namespace detail;

/// Calls step(V{}, position) for whole vectors of `count` elements, then for single elements.
template <class T, class Step>
HWY_INLINE void for_each_vector(Index count, const Step& step) {
  using V = Vectors<RealOf<T>>;
  constexpr Index parts = parts_in<T>;
  Index at = 0;
  for (; at + V::lanes <= count * parts; at += V::lanes) step(V{}, at);
  for (; at < count * parts; at += parts) step(Vectors<RealOf<T>, parts>{}, at);
}

/// A vector of the elements from `a` on, which are `step` apart. `step` grows by `curve`.
template <class V, Index Parts, class Part>
HWY_INLINE typename V::Vector load_diagonal(const Part* a, Index step, Index curve) {
  if constexpr (V::lanes == Parts) {
    return V::load(a);
  } else {
    constexpr Index half = V::lanes / Parts / 2;
    const Part* const middle = a + half * step + half * (half - 1) / 2 * curve;
    return hn::Combine(V::d,
                       load_diagonal<typename V::Half, Parts>(middle, step + half * curve, curve),
                       load_diagonal<typename V::Half, Parts>(a, step, curve));
  }
}

/// load_diagonal for a step of 2 or 3 elements, from whole vectors.
template <class T, Index Step, class V = Vectors<RealOf<T>>>
HWY_INLINE typename V::Vector load_close_diagonal(const RealOf<T>* a) {
  using Unit = std::conditional_t<sizeof(T) == 4, float, double>;
  constexpr hn::Repartition<Unit, typename V::Tag> units;
  const auto load = [&](Index k) HWY_ATTR { return hn::BitCast(units, V::load(a + k * V::lanes)); };
  if constexpr (sizeof(T) != sizeof(Unit)) {
    return load_diagonal<V, 2>(a, 2 * Step, 0);
  } else if constexpr (Step == 2) {
    return hn::BitCast(V::d, hn::ConcatEven(units, load(1), load(0)));
  } else {
    // The wanted elements of the three vectors are all in different lanes.
    constexpr Index count = hn::MaxLanes(units);
    using Integer = hwy::MakeSigned<Unit>;
    struct Tables {
      std::array<Integer, count> lane_of_element, vector_of_lane;
    };
    static constexpr Tables tables = [] {
      Tables made{};
      for (Index k = 0; k < count; ++k) {
        made.lane_of_element[k] = static_cast<Integer>(3 * k % count);
        made.vector_of_lane[3 * k % count] = static_cast<Integer>(3 * k / count);
      }
      return made;
    }();
    constexpr hn::RebindToSigned<decltype(units)> integers;
    const auto vectors = hn::LoadU(integers, tables.vector_of_lane.data());
    auto merged = load(0);
    for (const Integer k : {1, 2}) {
      const auto wanted = hn::RebindMask(units, hn::Eq(vectors, hn::Set(integers, k)));
      merged = hn::IfThenElse(wanted, load(k), merged);
    }
    const auto order = hn::SetTableIndices(units, tables.lane_of_element.data());
    return hn::BitCast(V::d, hn::TableLookupLanes(merged, order));
  }
}

/// Adds the terms of the diagonals to neighbouring vectors of sums, the first of which is `at`
/// reals along. load(a, position) gives a vector of the diagonal that begins at `a`.
template <class Stored, class V, std::size_t Count, class Load>
HWY_INLINE void add_terms(std::span<const DiagonalTerms> diagonals, Index at, const Load& load,
                          std::array<typename V::Vector, Count>& sums) {
  using T = Wide<Stored>;
  for (const DiagonalTerms& diagonal : diagonals) {
    const auto* const x = static_cast<const RealOf<T>*>(diagonal.x) + at;
    if (diagonal.rule == DIAGONAL_UNIT) {
      for (std::size_t v = 0; v < Count; ++v) sums[v] = hn::Add(sums[v], V::load(x + v * V::lanes));
      continue;
    }
    const auto signs = diagonal.rule == DIAGONAL_CONJUGATE ? V::pairs(1, -1) : V::pairs(-1, 1);
#pragma GCC unroll 4
    for (Index v = 0; v < Index{Count}; ++v) {
      const auto a = load(static_cast<const PartOf<Stored>*>(diagonal.a), at + v * V::lanes);
      const auto factor = V::load(x + v * V::lanes);
      if constexpr (parts_in<T> == 1) {
        sums[v] = hn::MulAdd(a, factor, sums[v]);
      } else {
        sums[v] = hn::MulAdd(hn::DupEven(a), factor, sums[v]);
        if (diagonal.rule == DIAGONAL_REAL) continue;
        sums[v] = hn::MulAdd(hn::Mul(hn::DupOdd(a), signs), V::swap(factor), sums[v]);
      }
    }
  }
}

/// One pass serves all the diagonals, so that its arithmetic overlaps the wait for memory.
template <class Stored, bool Curved>
void add_diagonals_of(const DiagonalSums& work) {
  using T = Wide<Stored>;
  constexpr Index parts = parts_in<T>;
  const std::span<const DiagonalTerms> diagonals = work.diagonals;
  const Index step = work.step * parts;
  const Index curve = Curved ? work.curve * parts : 0;
  auto* const sums = static_cast<RealOf<T>*>(work.sums);
  for_each_vector<T>(work.count, [=]<class V>(V, Index at) HWY_ATTR {
    const Index k = at / parts;
    const Index start = k * step + curve * (k * (k - 1) / 2);
    const auto load = [&](const PartOf<Stored>* a, Index) HWY_ATTR {
      if constexpr (!Curved) prefetch_ahead(a + start);
      return load_diagonal<V, parts>(a + start, step + curve * k, curve);
    };
    std::array sum{V::load(sums + at)};
    add_terms<Stored, V>(diagonals, at, load, sum);
    V::store(sum[0], sums + at);
  });
}

template <class Stored>
void add_diagonals(const DiagonalSums& work) {
  work.curve != 0 ? add_diagonals_of<Stored, true>(work) : add_diagonals_of<Stored, false>(work);
}

/// A factor of 1 is skipped: as a complex number it would turn an infinity into a NaN.
template <class T>
class Scaling {
 public:
  HWY_INLINE Scaling(T alpha, T beta) : alpha_{alpha}, beta_{beta} {}

  /// y = alpha * sums + beta * y
  template <class V>
  HWY_INLINE void store(typename V::Vector sums, RealOf<T>* y) const {
    if (scales_sums_) sums = Factor<T, V>{alpha_}.times(sums);
    if (reads_y_) {
      const auto old = V::load(y);
      sums = scales_y_ ? Factor<T, V>{beta_}.times_plus(old, sums) : hn::Add(old, sums);
    }
    V::store(sums, y);
  }

 private:
  T alpha_;
  T beta_;
  bool scales_sums_ = alpha_ != T{1};
  bool reads_y_ = beta_ != T{};
  bool scales_y_ = beta_ != T{1};
};

template <class T, class Real = RealOf<T>>
void scale_and_add(T alpha, const Real* sums, T beta, Index count, Real* y) {
  const Scaling<T> scaling{alpha, beta};
  for_each_vector<T>(count, [&]<class V>(V, Index at) HWY_ATTR {
    scaling.template store<V>(V::load(sums + at), y + at);
  });
}

template <class T, Index Step>
void multiply_narrow_band_of(const NarrowBand& band) {
  using Real = RealOf<T>;
  using V = Vectors<Real>;
  constexpr Index count = 4;
  constexpr Index width = count * V::lanes;
  static_assert(narrow_band_unit % width == 0);
  const std::span<const DiagonalTerms> diagonals = band.diagonals;
  const Scaling<T> scaling{*static_cast<const T*>(band.alpha), *static_cast<const T*>(band.beta)};
  const Index end = band.count * parts_in<T>;
  Real* const y = static_cast<Real*>(band.y);
  const auto* const a = static_cast<const Real*>(diagonals.front().a);
  const auto* const x = static_cast<const Real*>(diagonals.front().x);
  constexpr Index lead = (2 << 10) / sizeof(Real);
  const auto load = [](const Real* diagonal, Index at)
                        HWY_ATTR { return load_close_diagonal<T, Step>(diagonal + at * Step); };
  // Outputs are stored one iteration late, when the inputs that they may overwrite have been read.
  std::array<typename V::Vector, count> sums, waiting;
  waiting.fill(V::all(0));
  for (Index at = 0; at <= end; at += width) {
    sums.fill(V::all(0));
    const Index ahead = at + lead;
    prefetch<width * Step * sizeof(Real)>(a + ahead * Step);
    prefetch<width * sizeof(Real)>(x + ahead);
    prefetch<width * sizeof(Real)>(y + ahead);
    if (at < end) add_terms<T, V>(diagonals, at, load, sums);
#pragma GCC unroll 4
    for (Index v = 0; v < count; ++v) {
      if (at > 0) scaling.template store<V>(waiting[v], y + at - width + v * V::lanes);
      waiting[v] = sums[v];
    }
  }
}

template <class T>
void multiply_narrow_band(const NarrowBand& band) {
  band.step == 2 ? multiply_narrow_band_of<T, 2>(band) : multiply_narrow_band_of<T, 3>(band);
}

template <class Y>
void store_outputs_as(const Outputs& outputs) {
  using T = Wide<Y>;
  const T alpha = *static_cast<const T*>(outputs.alpha);
  const T beta = *static_cast<const T*>(outputs.beta);
  const auto* const sums = static_cast<const RealOf<T>*>(outputs.sums);
  if (!is_narrow<Y> && outputs.step == 1) {
    return scale_and_add(alpha, sums, beta, outputs.count, static_cast<RealOf<T>*>(outputs.y));
  }
  Y* const y = static_cast<Y*>(outputs.y);
  // Scattered or narrow outputs are brought side by side, this many at a time.
  constexpr Index chunk = 128;
  alignas(64) std::array<RealOf<T>, chunk * parts_in<T>> reals;
  T* const wide = reinterpret_cast<T*>(reals.data());
  for (Index first = 0; first < outputs.count; first += chunk) {
    const Index count = std::min(chunk, outputs.count - first);
    if (beta != T{}) gather(y, outputs.step, first, count, wide);
    scale_and_add(alpha, sums + first * parts_in<T>, beta, count, reals.data());
    for (Index k = 0; k < count; ++k) y[(first + k) * outputs.step] = round_to<Y>(wide[k]);
  }
}

template <class Stored>
void store_outputs(const Outputs& outputs) {
  outputs.narrow ? store_outputs_as<Stored>(outputs) : store_outputs_as<Wide<Stored>>(outputs);
}

}  // namespace

Elementwise choose_elementwise(Type type) {
  Elementwise chosen{};
  with_stored_type(type, [&]<class Stored>(Stored) {
    chosen = {add_diagonals<Stored>, store_outputs<Stored>, nullptr};
    if constexpr (!is_narrow<Stored>) chosen.multiply_narrow_band = multiply_narrow_band<Stored>;
  });
  return chosen;
}

}  // namespace headrace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace::cpu {

HWY_EXPORT(choose_elementwise);

Elementwise elementwise_for(Type type) { return HWY_DYNAMIC_DISPATCH(choose_elementwise)(type); }

}  // namespace headrace::cpu
#endif
