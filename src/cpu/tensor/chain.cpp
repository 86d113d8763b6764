#include "cpu/tensor/chain.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "cpu/prefetch.hpp"
#include "cpu/range.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/tensor/chain.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/tensor/halves-inl.hpp"
#include "cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::tensor::HWY_NAMESPACE {
namespace {

using cpu::HWY_NAMESPACE::Vectors;

/// How many vectors hold four cache lines of `Stored`, as far as there are registers. More lines at
/// a time make bursts of prefetches, and fewer leave too many branches for each.
template <class Stored>
constexpr Index vectors_for = std::min<Index>(
    8, 4 * line_bytes / (hn::MaxLanes(hn::ScalableTag<Wide<Stored>>{}) * sizeof(Stored)));

/// The value v of a chain, in `Count` vectors, for the lanes from `first` on.
template <class Real, Index Count>
class Registers {
 public:
  static constexpr hn::ScalableTag<Real> d{};
  static constexpr Index width = hn::MaxLanes(d);
  static constexpr Index lanes = Count * width;

  HWY_INLINE explicit Registers(std::byte* const* slots) : slots_{slots} {}

  HWY_INLINE void move_to(Index first) { first_ = first; }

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
      case join_to_real: return join<true>(at(link.a), at(link.b));
      case join_to_imaginary: return join<false>(at(link.a), at(link.b));
    }
    __builtin_unreachable();
  }

  template <bool Streams>
  HWY_INLINE void store(Place target) {
    open_stored(target, [&]<class Stored>(Stored* to) HWY_ATTR {
      if constexpr (is_narrow<Stored>) {
#pragma GCC unroll 4
        for (Index k = 0; k < Count; k += 2) {
          write<Streams>(rounded_bits<Stored>(vectors_[k], vectors_[k + 1]), &to[k * width].bits);
        }
      } else {
        each([=](Vector v, Index k) HWY_ATTR {
          write<Streams>(v, to + k);
          return v;
        });
      }
    });
  }

 private:
  using Vector = hn::Vec<hn::ScalableTag<Real>>;

  HWY_INLINE Real uniform_value(Place place) const {
    return *reinterpret_cast<Real*>(slots_[place.slot]);
  }

  HWY_INLINE Real* at(Place place) const {
    return reinterpret_cast<Real*>(slots_[place.slot] + first_ * place.size);
  }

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
      each([=](Vector, Index k) HWY_ATTR { return Vectors<Real>::load(from + k); });
    });
  }

  template <bool Streams, class Elements, class T>
  static HWY_INLINE void write(Elements elements, T* to) {
    constexpr hn::DFromV<Elements> tag;
    Streams ? hn::Stream(elements, tag, to) : hn::StoreU(elements, tag, to);
  }

  /// Replaces each vector by change(vector, its first lane).
  template <class Change>
  HWY_INLINE void each(const Change& change) {
#pragma GCC unroll 8
    for (Index k = 0; k < Count; ++k) vectors_[k] = change(vectors_[k], k * width);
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
      each([&](Vector v, Index k) HWY_ATTR { return change(v, Vectors<Real>::load(a + k)); });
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
    if constexpr (Signs == Fusion::ab_plus_c) return hn::MulAdd(a, b, c);
    return Signs == Fusion::ab_minus_c ? hn::MulSub(a, b, c) : hn::NegMulAdd(a, b, c);
  }

  template <Link::Kind Form, Fusion Signs>
  HWY_INLINE void fuse(const Link& link) {
    if constexpr (Form == Link::Kind::vv_plus_b) {
      open(link.b, [&](auto b) HWY_ATTR {
        each([&](Vector v, Index k) HWY_ATTR { return fused<Signs>(v, v, b(k)); });
      });
    } else {
      open(link.a, [&](auto a) HWY_ATTR {
        open(link.b, [&](auto b) HWY_ATTR {
          each([&](Vector v, Index k) HWY_ATTR {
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

  std::byte* const* slots_;
  Index first_ = 0;
  std::array<Vector, Count> vectors_{};
};

template <class Real, Index Count>
HWY_FLATTEN void run_lanes(const Chain& chain, std::byte* const* slots, Range range,
                           std::span<const Wanted> wanted, bool streams) {
  constexpr Index lanes = Registers<Real, Count>::lanes;
  constexpr Index bytes = lanes * sizeof(Real);
  const std::span<const Link> links = chain.links;
  const Link* const streamed = streams ? &links.back() : nullptr;
  Registers<Real, Count> registers{slots};
  for (Index first = range.first; first < range.end; first += lanes) {
    for (const auto [start, size] : wanted) {
      prefetch<bytes / 2>(start + first * size);
      if (size < Index{sizeof(Real)}) continue;
      prefetch<bytes / 2>(start + first * size + bytes / 2);
      if (size > Index{sizeof(Real)}) prefetch<bytes>(start + first * size + bytes);
    }
    registers.move_to(first);
    for (const Link& link : links) {
      registers.follow(link);
      if (link.target.slot < 0) continue;
      &link == streamed ? registers.template store<true>(link.target)
                        : registers.template store<false>(link.target);
    }
  }
}

template <class Real>
void run_chain(const Chain& chain, std::byte* const* slots, Index count,
               std::span<const Wanted> wanted, bool streams) {
  Index done = 0;
  if constexpr (std::is_same_v<Real, float> && vectors_for<Float16> > vectors_for<float>) {
    if (chain.reads_only_halves) {
      done = count - count % Registers<float, vectors_for<Float16>>::lanes;
      run_lanes<float, vectors_for<Float16>>(chain, slots, {0, done}, wanted, streams);
      if (done == count) return;
    }
  }
  run_lanes<Real, vectors_for<Real>>(chain, slots, {done, count}, wanted, streams);
}

template <class Real>
Chain chain_of() {
  using Usual = Registers<Real, vectors_for<Real>>;
  return {run_chain<Real>,      Usual::lanes, Usual::width * sizeof(Real),
          has_f16_instructions, false,        {}};
}

}  // namespace

Chain choose_chain(Type type) { return type == Type::f64 ? chain_of<double>() : chain_of<float>(); }

}  // namespace headrace::cpu::tensor::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace::cpu::tensor {

HWY_EXPORT(choose_chain);

Chain empty_chain(Type type) { return HWY_DYNAMIC_DISPATCH(choose_chain)(type); }

}  // namespace headrace::cpu::tensor
#endif
