#include "cpu/elementwise.hpp"

#include <algorithm>
#include <array>

#include "cpu/operands.hpp"
#include "cpu/prefetch.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/elementwise.cpp"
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

/// One pass serves all the diagonals, so that its arithmetic overlaps the wait for memory.
template <class Stored, bool Curved>
void add_diagonals_of(const DiagonalSums& work) {
  using T = Wide<Stored>;
  using Real = RealOf<T>;
  constexpr Index parts = parts_in<T>;
  const std::span<const DiagonalTerms> diagonals = work.diagonals;
  const Index step = work.step * parts;
  const Index curve = Curved ? work.curve * parts : 0;
  Real* const sums = static_cast<Real*>(work.sums);
  for_each_vector<T>(work.count, [=]<class V>(V, Index at) HWY_ATTR {
    const Index k = at / parts;
    const Index start = k * step + curve * (k * (k - 1) / 2);
    auto sum = V::load(sums + at);
    for (const DiagonalTerms& diagonal : diagonals) {
      const auto x = V::load(static_cast<const Real*>(diagonal.x) + at);
      if (diagonal.rule == DIAGONAL_UNIT) {
        sum = hn::Add(sum, x);
        continue;
      }
      const auto* const first = static_cast<const PartOf<Stored>*>(diagonal.a) + start;
      if constexpr (!Curved) prefetch_ahead(first);
      const auto a = load_diagonal<V, parts>(first, step + curve * k, curve);
      if constexpr (parts == 1) {
        sum = hn::MulAdd(a, x, sum);
      } else {
        sum = hn::MulAdd(hn::DupEven(a), x, sum);
        if (diagonal.rule == DIAGONAL_REAL) continue;
        const auto signs = diagonal.rule == DIAGONAL_CONJUGATE ? V::pairs(1, -1) : V::pairs(-1, 1);
        sum = hn::MulAdd(hn::Mul(hn::DupOdd(a), signs), V::swap(x), sum);
      }
    }
    V::store(sum, sums + at);
  });
}

template <class Stored>
void add_diagonals(const DiagonalSums& work) {
  work.curve != 0 ? add_diagonals_of<Stored, true>(work) : add_diagonals_of<Stored, false>(work);
}

/// A factor of 1 is skipped: as a complex number it would turn an infinity into a NaN.
template <class T, class Real = RealOf<T>>
void scale_and_add(T alpha, const Real* sums, T beta, Index count, Real* y) {
  const bool scales_sums = alpha != T{1};
  const bool reads_y = beta != T{};
  const bool scales_y = beta != T{1};
  for_each_vector<T>(count, [&]<class V>(V, Index at) HWY_ATTR {
    auto result = V::load(sums + at);
    if (scales_sums) result = Factor<T, V>{alpha}.times(result);
    if (reads_y) {
      const auto old = V::load(y + at);
      result = scales_y ? Factor<T, V>{beta}.times_plus(old, result) : hn::Add(old, result);
    }
    V::store(result, y + at);
  });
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
  with_stored_type(
      type, [&]<class Stored>(Stored) { chosen = {add_diagonals<Stored>, store_outputs<Stored>}; });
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
