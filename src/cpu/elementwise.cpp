#include "cpu/elementwise.hpp"

#include <algorithm>
#include <array>

#include "cpu/operands.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/elementwise.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::HWY_NAMESPACE {
namespace {

using namespace detail;

/// Scattered elements are brought side by side, this many at a time.
constexpr Index chunk = 128;

template <class T>
using Chunk = std::array<RealOf<T>, chunk * parts_in<T>>;

/// Calls step(V{}, position) for whole vectors of `count` elements, then for single elements.
template <class T, class Step>
HWY_INLINE void for_each_vector(Index count, const Step& step) {
  using V = Vectors<RealOf<T>>;
  constexpr Index parts = parts_in<T>;
  Index at = 0;
  for (; at + V::lanes <= count * parts; at += V::lanes) step(V{}, at);
  for (; at < count * parts; at += parts) step(Vectors<RealOf<T>, parts>{}, at);
}

/// With a constant step, the compiler loads whole vectors and shuffles them.
template <Index Step, class Stored>
HWY_INLINE void gather_evenly(const Stored* HWY_RESTRICT a, Index count,
                              Wide<Stored>* HWY_RESTRICT target) {
  for (Index k = 0; k < count; ++k) target[k] = widen(a[k * Step]);
}

template <class Stored>
HWY_INLINE void gather_diagonal(const Stored* a, Index step, Index curve, Index count,
                                Wide<Stored>* target) {
  if constexpr (parts_in<Stored> == 1) {
    if (curve == 0 && step == 2) return gather_evenly<2>(a, count, target);
    if (curve == 0 && step == 3) return gather_evenly<3>(a, count, target);
  }
#pragma GCC unroll 4
  for (Index k = 0; k < count; ++k) {
    if constexpr (is_narrow<Stored>) {
      target[k] = widen(*a);
    } else {
      hwy::CopyBytes<sizeof(Stored)>(a, target + k);
    }
    a += step;
    step += curve;
  }
}

template <class T, class Real = RealOf<T>>
HWY_INLINE void add_products(Index rule, const Real* a, const Real* x, Index count, Real* sums) {
  if (parts_in<T> == 1 || rule == DIAGONAL_REAL) {
    for_each_vector<T>(count, [&]<class V>(V, Index at) HWY_ATTR {
      auto re = V::load(a + at);
      if constexpr (parts_in<T> == 2) re = hn::DupEven(re);
      V::store(hn::MulAdd(re, V::load(x + at), V::load(sums + at)), sums + at);
    });
  } else if constexpr (parts_in<T> == 2) {
    const Real sign = rule == DIAGONAL_CONJUGATE ? -1 : 1;
    for_each_vector<T>(count, [&]<class V>(V, Index at) HWY_ATTR {
      const auto factor = V::load(a + at);
      const auto im = hn::Mul(hn::DupOdd(factor), V::pairs(-sign, sign));
      const auto sum = hn::MulAdd(hn::DupEven(factor), V::load(x + at), V::load(sums + at));
      V::store(hn::MulAdd(im, V::swap(V::load(x + at)), sum), sums + at);
    });
  }
}

template <class Stored>
void add_diagonal(const DiagonalTerms& terms) {
  using T = Wide<Stored>;
  const auto* const x = static_cast<const RealOf<T>*>(terms.x);
  auto* const sums = static_cast<RealOf<T>*>(terms.sums);
  if (terms.rule == DIAGONAL_UNIT) {
    return for_each_vector<T>(terms.count, [&]<class V>(V, Index at) HWY_ATTR {
      V::store(hn::Add(V::load(x + at), V::load(sums + at)), sums + at);
    });
  }
  alignas(64) Chunk<T> a;
  for (Index k = 0; k < terms.count; k += chunk) {
    const Index count = std::min(chunk, terms.count - k);
    const Index start = k * terms.step + terms.curve * (k * (k - 1) / 2);
    gather_diagonal(static_cast<const Stored*>(terms.a) + start, terms.step + terms.curve * k,
                    terms.curve, count, reinterpret_cast<T*>(a.data()));
    add_products<T>(terms.rule, a.data(), x + k * parts_in<T>, count, sums + k * parts_in<T>);
  }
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
  alignas(64) Chunk<T> reals;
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
      type, [&]<class Stored>(Stored) { chosen = {add_diagonal<Stored>, store_outputs<Stored>}; });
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
