#include <cmath>

#include "cpu/fused/simd/chain.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/fused/simd/real_chain.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/fused/simd/chain-inl.hpp"
#include "cpu/fused/simd/halves-inl.hpp"
#include "cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::fused::HWY_NAMESPACE {
namespace {

using cpu::HWY_NAMESPACE::Vectors;

template <class Real, Index Count>
class RealRegisters : public Registers<Real, Count> {
  using Base = Registers<Real, Count>;
  using Base::at, Base::each, Base::uniform_value;
  using typename Base::Vector;

 public:
  static constexpr hn::ScalableTag<Real> d{};
  static constexpr Index width = Base::width;

  HWY_INLINE explicit RealRegisters(std::byte* const* slots) : Base{slots} {}

  HWY_INLINE void follow(const Link& link) {
    using enum Link::Kind;
    if (link.source.slot >= 0) load(link.source);
    switch (link.kind) {
      case keep: return;
      case real_of_a: return take_part<0>(at(link.a));
      case imaginary_of_a: return take_part<1>(at(link.a));
      case split_a: return split(at(link.a), at(link.b));
      case widened_a: return widen(reinterpret_cast<const float*>(at(link.a)));
      case negate: return each([](Vector v, Index) HWY_ATTR { return hn::Neg(v); });
      case abs: return each([](Vector v, Index) HWY_ATTR { return hn::Abs(v); });
      case sqrt: return each([](Vector v, Index) HWY_ATTR { return hn::Sqrt(v); });
      case v_plus_a: return with(link.a, [](Vector v, Vector a) HWY_ATTR { return hn::Add(v, a); });
      case v_minus_a:
        return with(link.a, [](Vector v, Vector a) HWY_ATTR { return hn::Sub(v, a); });
      case a_minus_v:
        return with(link.a, [](Vector v, Vector a) HWY_ATTR { return hn::Sub(a, v); });
      case va: return with(link.a, [](Vector v, Vector a) HWY_ATTR { return hn::Mul(v, a); });
      case vv: return each([](Vector v, Index) HWY_ATTR { return hn::Mul(v, v); });
      case v_over_a: return with(link.a, [](Vector v, Vector a) HWY_ATTR { return hn::Div(v, a); });
      case min: return take_extreme<true>(link.a);
      case max: return take_extreme<false>(link.a);
      case va_plus_b: return fuse<va_plus_b, Fusion::ab_plus_c>(link);
      case va_minus_b: return fuse<va_plus_b, Fusion::ab_minus_c>(link);
      case b_minus_va: return fuse<va_plus_b, Fusion::c_minus_ab>(link);
      case ab_plus_v: return fuse<ab_plus_v, Fusion::ab_plus_c>(link);
      case ab_minus_v: return fuse<ab_plus_v, Fusion::ab_minus_c>(link);
      case v_minus_ab: return fuse<ab_plus_v, Fusion::c_minus_ab>(link);
      case vv_plus_b: return fuse<vv_plus_b, Fusion::ab_plus_c>(link);
      case vv_minus_b: return fuse<vv_plus_b, Fusion::ab_minus_c>(link);
      case b_minus_vv: return fuse<vv_plus_b, Fusion::c_minus_ab>(link);
      case fma_vab: return fuse<va_plus_b, Fusion::fma>(link);
      case fma_abv: return fuse<ab_plus_v, Fusion::fma>(link);
      case fma_vvb: return fuse<vv_plus_b, Fusion::fma>(link);
      case join_to_real: return join<true>(at(link.a), at(link.b));
      case join_to_imaginary: return join<false>(at(link.a), at(link.b));
      default: __builtin_unreachable();
    }
  }

  template <bool Streams>
  HWY_INLINE void store(Place target) {
    open_stored(target, [&]<class Stored>(Stored* to) HWY_ATTR {
      if constexpr (is_narrow<Stored>) {
#pragma GCC unroll 4
        for (Index k = 0; k < Count; k += 2) {
          Base::template write<Streams>(rounded_bits<Stored>(this->vector(k), this->vector(k + 1)),
                                        &to[k * width].bits);
        }
      } else {
        this->template write_all<Streams>(to);
      }
    });
  }

 private:
  /// Calls use(the first element), with a pointer to the type that the place holds.
  template <class Use>
  HWY_INLINE void open_stored(Place place, const Use& use) const {
    Real* const first = at(place);
    if constexpr (std::is_same_v<Real, float>) {
      if constexpr (has_f16_instructions) {
        if (place.format == Format::f16) return use(reinterpret_cast<Float16*>(first));
      }
      if (place.format == Format::bf16) return use(reinterpret_cast<BFloat16*>(first));
    }
    use(first);
  }

  HWY_INLINE void load(Place source) {
    open_stored(source, [&](const auto* from) HWY_ATTR {
      this->each([=](Vector, Index k) HWY_ATTR { return Vectors<Real>::load(from + k); });
    });
  }

  /// Calls use(read), where read(k) gives the vector at lane k of a place.
  template <class Use>
  HWY_INLINE void open(Place place, const Use& use) const {
    if (place.is_uniform) {
      use([all = hn::Set(d, uniform_value(place))](Index) HWY_ATTR { return all; });
    } else {
      use([first = at(place)](Index k) HWY_ATTR { return hn::LoadU(d, first + k); });
    }
  }

  template <class Change>
  HWY_INLINE void with(Place place, const Change& change) {
    if (place.is_uniform) {
      const Vector all = hn::Set(d, uniform_value(place));
      return each([&](Vector v, Index) HWY_ATTR { return change(v, all); });
    }
    open_stored(place, [&](const auto* a) HWY_ATTR {
      this->each([&](Vector v, Index k) HWY_ATTR { return change(v, Vectors<Real>::load(a + k)); });
    });
  }

  /// Gives a NaN if either is one, and `a` in a tie.
  template <bool IsMin>
  HWY_INLINE void take_extreme(Place place) {
    if (place.is_uniform && !std::isnan(uniform_value(place))) {
      return each([a = hn::Set(d, uniform_value(place))](Vector v, Index) HWY_ATTR {
        return hn::IfThenElse(IsMin ? hn::Ge(v, a) : hn::Ge(a, v), a, v);
      });
    }
    with(place, [](Vector v, Vector a) HWY_ATTR {
      return hn::IfThenElse(hn::Or(IsMin ? hn::Lt(v, a) : hn::Lt(a, v), hn::IsNaN(v)), v, a);
    });
  }

  template <Fusion Signs>
  static HWY_INLINE Vector fused(Vector a, Vector b, Vector c) {
    if constexpr (Signs == Fusion::fma) return hn::MulAdd(a, b, c);
    const Vector product = hn::Mul(a, b);
    if constexpr (Signs == Fusion::ab_plus_c) return hn::Add(product, c);
    return Signs == Fusion::ab_minus_c ? hn::Sub(product, c) : hn::Sub(c, product);
  }

  template <Link::Kind Form, Fusion Signs>
  HWY_INLINE void fuse(const Link& link) {
    if constexpr (Form == Link::Kind::vv_plus_b) {
      open(link.b, [&](auto b) HWY_ATTR {
        this->each([&](Vector v, Index k) HWY_ATTR { return fused<Signs>(v, v, b(k)); });
      });
    } else {
      open(link.a, [&](auto a) HWY_ATTR {
        open(link.b, [&](auto b) HWY_ATTR {
          this->each([&](Vector v, Index k) HWY_ATTR {
            return Form == Link::Kind::va_plus_b ? fused<Signs>(v, a(k), b(k))
                                                 : fused<Signs>(a(k), b(k), v);
          });
        });
      });
    }
  }

  template <int Part>
  HWY_INLINE void take_part(const Real* pairs) {
    each([=](Vector, Index k) HWY_ATTR {
      const Vector low = hn::LoadU(d, pairs + 2 * k);
      const Vector high = hn::LoadU(d, pairs + 2 * k + width);
      return Part == 0 ? hn::ConcatEven(d, high, low) : hn::ConcatOdd(d, high, low);
    });
  }

  HWY_INLINE void split(const Real* pairs, Real* reals) {
    each([=](Vector, Index k) HWY_ATTR {
      const Vector low = hn::LoadU(d, pairs + 2 * k);
      const Vector high = hn::LoadU(d, pairs + 2 * k + width);
      hn::StoreU(hn::ConcatEven(d, high, low), d, reals + k);
      return hn::ConcatOdd(d, high, low);
    });
  }

  template <bool IsImaginary>
  HWY_INLINE void join(const Real* others, Real* pairs) {
    each([=](Vector v, Index k) HWY_ATTR {
      const Vector a = hn::LoadU(d, others + k);
      hn::StoreInterleaved2(IsImaginary ? a : v, IsImaginary ? v : a, d, pairs + 2 * k);
      return v;
    });
  }

  HWY_INLINE void widen([[maybe_unused]] const float* narrow) {
    if constexpr (sizeof(Real) == 8) {
      each([=](Vector, Index k) HWY_ATTR {
        return hn::PromoteTo(d, hn::LoadU(hn::Rebind<float, hn::ScalableTag<Real>>{}, narrow + k));
      });
    }
  }
};

template <class Real>
void run_chain(const Chain& chain, std::byte* const* slots, Index count, Prefetcher& prefetcher,
               bool streams) {
  Index done = 0;
  if constexpr (std::is_same_v<Real, float> && vectors_for<float, Float16> > vectors_for<float>) {
    if (chain.reads_only_halves) {
      using WidePass = RealRegisters<float, vectors_for<float, Float16>>;
      done = count - count % WidePass::lanes;
      run_range<WidePass>(chain, slots, {0, done}, prefetcher, streams);
      if (done == count) return;
    }
  }
  run_range<RealRegisters<Real, vectors_for<Real>>>(chain, slots, {done, count}, prefetcher,
                                                    streams);
}

template <class Real>
Chain chain_of() {
  using Usual = Registers<Real, vectors_for<Real>>;
  return {.run = run_chain<Real>,
          .lanes = Usual::lanes,
          .alignment = Usual::width * sizeof(Real),
          .converts_f16 = has_f16_instructions,
          .has_fma = HWY_ARCH_X86 ? HWY_TARGET <= HWY_AVX2 : HWY_TARGET == HWY_NEON,
          .links = {}};
}

}  // namespace

Chain choose_real_chain(Type type) {
  return type == Type::f64 ? chain_of<double>() : chain_of<float>();
}

}  // namespace headrace::cpu::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace::cpu::fused {

HWY_EXPORT(choose_real_chain);

Chain empty_real_chain(Type type) { return HWY_DYNAMIC_DISPATCH(choose_real_chain)(type); }

}  // namespace headrace::cpu::fused
#endif
