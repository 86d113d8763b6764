// Real and complex numbers with one system in each lane. Included once for each Highway target.

#if defined(HEADRACE_CPU_BAND_LANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef HEADRACE_CPU_BAND_LANES_INL
#undef HEADRACE_CPU_BAND_LANES_INL
#else
#define HEADRACE_CPU_BAND_LANES_INL
#endif

#include <hwy/highway.h>

#include <cmath>

#include "cpu/operands.hpp"

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// A whole vector of reals.
template <class Real>
struct ManyLanes {
  static constexpr hn::ScalableTag<Real> d{};
  static constexpr Index count = hn::MaxLanes(d);
  using Part = hn::Vec<hn::ScalableTag<Real>>;
  using Mask = hn::Mask<hn::ScalableTag<Real>>;

  static HWY_INLINE Part load(const Real* from) { return hn::LoadU(d, from); }
  static HWY_INLINE void store(Part a, Real* to) { hn::StoreU(a, d, to); }
  static HWY_INLINE Part size(Part a) { return hn::Abs(a); }
  static HWY_INLINE Part choose(Mask mask, Part a, Part b) { return hn::IfThenElse(mask, a, b); }
  static HWY_INLINE bool any(Mask mask) { return !hn::AllFalse(d, mask); }
};

/// One real, so that the compiler may use vectors along a row.
template <class Real>
struct OneLane {
  static constexpr Index count = 1;
  using Part = Real;
  using Mask = bool;

  static HWY_INLINE Part load(const Real* from) { return *from; }
  static HWY_INLINE void store(Part a, Real* to) { *to = a; }
  static HWY_INLINE Part size(Part a) { return std::abs(a); }
  static HWY_INLINE Part choose(Mask mask, Part a, Part b) { return mask ? a : b; }
  static HWY_INLINE bool any(Mask mask) { return mask; }
};

/// In memory, the lanes' real parts are followed by their imaginary ones.
template <class T, class Lanes>
struct Pack {
  using Real = RealOf<T>;
  using Part = typename Lanes::Part;
  static constexpr bool is_complex = parts_in<T> == 2;
  static constexpr Index reals = parts_in<T> * Lanes::count;

  static HWY_INLINE Pack load(const Real* from) {
    return {Lanes::load(from), Lanes::load(from + reals - Lanes::count)};
  }

  HWY_INLINE void store(Real* to) const {
    Lanes::store(re, to);
    if constexpr (is_complex) Lanes::store(im, to + Lanes::count);
  }

  static HWY_INLINE T lane_of(const Real* from) {
    if constexpr (is_complex) {
      return {from[0], from[Lanes::count]};
    } else {
      return *from;
    }
  }

  static HWY_INLINE void set_lane(Real* to, T value) {
    to[0] = std::real(value);
    if constexpr (is_complex) to[Lanes::count] = value.imag();
  }

  static HWY_INLINE Pack choose(typename Lanes::Mask mask, Pack a, Pack b) {
    return {Lanes::choose(mask, a.re, b.re), Lanes::choose(mask, a.im, b.im)};
  }

  /// LAPACK's measure of a candidate for a pivot.
  HWY_INLINE Part size() const {
    return is_complex ? Lanes::size(re) + Lanes::size(im) : Lanes::size(re);
  }

  HWY_INLINE Pack minus_product(Pack a, Pack b) const {
    if constexpr (!is_complex) return {re - a.re * b.re, im};
    return {re - (a.re * b.re - a.im * b.im), im - (a.re * b.im + a.im * b.re)};
  }

  /// The divisor is scaled first, so that its square stays in range.
  HWY_INLINE Pack over(Pack b) const {
    if constexpr (!is_complex) return {re / b.re, im};
    const Part larger = Lanes::choose(Lanes::size(b.re) > Lanes::size(b.im), b.re, b.im);
    const Part c = b.re / larger;
    const Part s = b.im / larger;
    const Part divisor = b.re * c + b.im * s;
    return {(re * c + im * s) / divisor, (im * c - re * s) / divisor};
  }

  Part re;
  Part im;  // of a real, it is never stored
};

}  // namespace headrace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
