// Vectors of reals, or of interleaved complex numbers. Included once for each Highway target.

#if defined(HEADRACE_CPU_VECTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef HEADRACE_CPU_VECTORS_INL
#undef HEADRACE_CPU_VECTORS_INL
#else
#define HEADRACE_CPU_VECTORS_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>

#include "headrace/type.hpp"

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class Real>
struct Vectors {
  static constexpr hn::ScalableTag<Real> d{};
  static constexpr Index lanes = hn::MaxLanes(d);
  static_assert(lanes >= 2, "a vector must hold a complex number");
  using Vector = hn::Vec<hn::ScalableTag<Real>>;

  static HWY_INLINE Vector all(Real value) { return hn::Set(d, value); }
  static HWY_INLINE Vector pairs(Real re, Real im) { return hn::OddEven(all(im), all(re)); }
  static HWY_INLINE Vector swap(Vector v) { return hn::Reverse2(d, v); }
  static HWY_INLINE Vector load(const Real* from) { return hn::LoadU(d, from); }
  static HWY_INLINE void store(Vector v, Real* to) { hn::StoreU(v, d, to); }
  static HWY_INLINE Real total(Vector v) { return hn::GetLane(hn::SumOfLanes(d, v)); }

  /// Lanes [first, end) of a vector, or all of them if Whole. Memory outside them is not touched.
  template <bool Whole>
  class Span {
   public:
    HWY_INLINE Span(Index first, Index end)
        : first_{std::clamp<Index>(first, 0, lanes)}, end_{std::clamp<Index>(end, first_, lanes)} {}

    HWY_INLINE Vector load(const Real* from) const {
      if constexpr (Whole) {
        return hn::LoadU(d, from);
      } else if constexpr (HWY_MEM_OPS_MIGHT_FAULT) {
        std::array<Real, lanes> copy{};
        for (Index lane = first_; lane < end_; ++lane) copy[lane] = from[lane];
        return hn::LoadU(d, copy.data());
      } else {
        return hn::MaskedLoad(mask(), d, from);
      }
    }

    HWY_INLINE Vector keep(Vector v) const { return Whole ? v : hn::IfThenElseZero(mask(), v); }

   private:
    HWY_INLINE auto mask() const { return hn::AndNot(hn::FirstN(d, first_), hn::FirstN(d, end_)); }

    Index first_;
    Index end_;
  };
};

}  // namespace headrace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
