#include "cpu/fused/simd/chain.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/fused/simd/integer_chain.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/fused/simd/chain-inl.hpp"
#include "cpu/fused/simd/integers-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::fused::HWY_NAMESPACE {
namespace {

/// Holds integers of either sign as the unsigned `Word`.
template <class Word, Index Count>
class IntegerRegisters : public Registers<Word, Count> {
  using Base = Registers<Word, Count>;
  using Base::at, Base::d, Base::each, Base::uniform_value;
  using typename Base::Vector;

 public:
  HWY_INLINE explicit IntegerRegisters(std::byte* const* slots) : Base{slots} {}

  HWY_INLINE void follow(const Link& link) {
    using enum Link::Kind;
    if (link.source.slot >= 0) with(link.source, [](Vector, Vector a) HWY_ATTR { return a; });
    switch (link.kind) {
      case v_plus_a: return with(link.a, [](Vector v, Vector a) HWY_ATTR { return hn::Add(v, a); });
      case v_minus_a:
        return with(link.a, [](Vector v, Vector a) HWY_ATTR { return hn::Sub(v, a); });
      case a_minus_v:
        return with(link.a, [](Vector v, Vector a) HWY_ATTR { return hn::Sub(a, v); });
      case va: return with(link.a, [](Vector v, Vector a) HWY_ATTR { return low_product(v, a); });
      case vv: return each([](Vector v, Index) HWY_ATTR { return low_product(v, v); });
      case negate: return each([](Vector v, Index) HWY_ATTR { return hn::Sub(hn::Zero(d), v); });
      case abs: return each([](Vector v, Index) HWY_ATTR { return negated_where(signs(v), v); });
      case min: return take_extreme<true>(link);
      case max: return take_extreme<false>(link);
      case v_over_a:
      case v_modulo_a: return divide(link);
      case bit_not: return each([](Vector v, Index) HWY_ATTR { return hn::Not(v); });
      case bit_and: return with(link.a, [](Vector v, Vector a) HWY_ATTR { return hn::And(v, a); });
      case bit_or: return with(link.a, [](Vector v, Vector a) HWY_ATTR { return hn::Or(v, a); });
      case bit_xor: return with(link.a, [](Vector v, Vector a) HWY_ATTR { return hn::Xor(v, a); });
      case shift_left:
      case shift_right: return shift(link);
      default: return;
    }
  }

  template <bool Streams>
  HWY_INLINE void store(Place target) const {
    Base::template write_all<Streams>(at(target));
  }

 private:
  static constexpr Word bits = 8 * sizeof(Word);

  template <class Change>
  HWY_INLINE void with(Place place, const Change& change) {
    each([&, a = at(place)](Vector v, Index k) HWY_ATTR { return change(v, hn::LoadU(d, a + k)); });
  }

  HWY_INLINE void clear() {
    each([](Vector, Index) HWY_ATTR { return hn::Zero(d); });
  }

  template <bool IsMin>
  HWY_INLINE void take_extreme(const Link& link) {
    const auto extreme = [](auto v, auto a)
                             HWY_ATTR { return IsMin ? hn::Min(v, a) : hn::Max(v, a); };
    if (!link.is_signed) return with(link.a, extreme);
    with(link.a, [&](Vector v, Vector a)
                     HWY_ATTR { return hn::BitCast(d, extreme(as_signed(v), as_signed(a))); });
  }

  HWY_INLINE void shift(const Link& link) {
    const Word wanted = uniform_value(link.a);
    const auto count = static_cast<int>(std::min<Word>(wanted, bits - 1));
    if (link.kind == Link::Kind::shift_right && link.is_signed) {
      return each([=](Vector v, Index)
                      HWY_ATTR { return hn::BitCast(d, hn::ShiftRightSame(as_signed(v), count)); });
    }
    if (wanted >= bits) return clear();
    if (link.kind == Link::Kind::shift_left) {
      return each([=](Vector v, Index) HWY_ATTR { return hn::ShiftLeftSame(v, count); });
    }
    each([=](Vector v, Index) HWY_ATTR { return hn::ShiftRightSame(v, count); });
  }

  /// Divides the magnitudes, and then gives the result its sign.
  HWY_INLINE void divide(const Link& link) {
    const Word divisor = uniform_value(link.a);
    if (divisor == 0) return clear();
    const bool is_negative = link.is_signed && divisor >> (bits - 1) != 0;
    const Word magnitude = is_negative ? Word{0} - divisor : divisor;
    if (magnitude != reciprocal_.divisor) reciprocal_ = Reciprocal<Word>{magnitude};
    const Vector has_sign = hn::Set(d, link.is_signed ? Word(-1) : Word{0});
    const Vector flips = hn::Set(d, is_negative ? Word(-1) : Word{0});
    const bool wants_remainder = link.kind == Link::Kind::v_modulo_a;
    each([&](Vector v, Index) HWY_ATTR {
      const Vector negative = hn::And(signs(v), has_sign);
      const Vector quotient =
          negated_where(hn::Xor(negative, flips), reciprocal_.times(negated_where(negative, v)));
      return wants_remainder ? hn::Sub(v, low_product(quotient, hn::Set(d, divisor))) : quotient;
    });
  }

  Reciprocal<Word> reciprocal_;  // of the latest divisor
};

/// Blocks come in multiples of 64 elements, which for short words is less than a usual pass.
template <class Word>
using ShortPass =
    IntegerRegisters<Word, std::min<Index>(vectors_for<Word>, 64 / Registers<Word, 1>::width)>;

template <class Word>
void run_chain(const Chain& chain, std::byte* const* slots, Index count, Prefetcher& prefetcher,
               bool streams) {
  using UsualPass = IntegerRegisters<Word, vectors_for<Word>>;
  const Index most = count - count % UsualPass::lanes;
  run_range<UsualPass>(chain, slots, {0, most}, prefetcher, streams);
  if (most < count) run_range<ShortPass<Word>>(chain, slots, {most, count}, prefetcher, streams);
}

template <class Word>
Chain chain_of() {
  return {.run = run_chain<Word>,
          .lanes = ShortPass<Word>::lanes,
          .alignment = ShortPass<Word>::width * sizeof(Word),
          .links = {}};
}

}  // namespace

Chain choose_integer_chain(Index size) {
  if (size == 1) return chain_of<std::uint8_t>();
  if (size == 2) return chain_of<std::uint16_t>();
  return size == 4 ? chain_of<std::uint32_t>() : chain_of<std::uint64_t>();
}

}  // namespace headrace::cpu::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace::cpu::fused {

HWY_EXPORT(choose_integer_chain);

Chain empty_integer_chain(Index size) { return HWY_DYNAMIC_DISPATCH(choose_integer_chain)(size); }

}  // namespace headrace::cpu::fused
#endif
