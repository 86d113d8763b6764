// Arithmetic that Highway lacks, on vectors of unsigned words. Included once for each of its
// targets.

#if defined(HEADRACE_CPU_FUSED_INTEGERS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef HEADRACE_CPU_FUSED_INTEGERS_INL
#undef HEADRACE_CPU_FUSED_INTEGERS_INL
#else
#define HEADRACE_CPU_FUSED_INTEGERS_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <type_traits>

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::fused::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class Vector>
HWY_INLINE auto as_signed(Vector v) {
  return hn::BitCast(hn::RebindToSigned<hn::DFromV<Vector>>{}, v);
}

/// All ones in the lanes whose top bit is set.
template <class Vector>
HWY_INLINE Vector signs(Vector v) {
  return hn::BitCast(hn::DFromV<Vector>{}, hn::BroadcastSignBit(as_signed(v)));
}

/// Each lane of `mask` is all ones or zero.
template <class Vector>
HWY_INLINE Vector negated_where(Vector mask, Vector v) {
  return hn::Sub(hn::Xor(v, mask), mask);
}

template <class Vector>
HWY_INLINE Vector low_product(Vector a, Vector b) {
  if constexpr (sizeof(hn::TFromV<Vector>) == 1) {
    constexpr hn::Repartition<std::uint16_t, hn::DFromV<Vector>> pairs;
    const auto x = hn::BitCast(pairs, a);
    const auto y = hn::BitCast(pairs, b);
    const auto low_bytes = hn::Set(pairs, 0xFF);
    const auto odd = hn::Mul(hn::AndNot(low_bytes, x), hn::ShiftRight<8>(y));
    return hn::BitCast(hn::DFromV<Vector>{}, hn::OrAnd(odd, low_bytes, hn::Mul(x, y)));
  } else {
    return hn::Mul(a, b);
  }
}

/// The upper half of each lane's product with `factor`.
template <class Vector, class Word>
HWY_INLINE Vector high_product(Vector v, Word factor) {
  constexpr hn::DFromV<Vector> d;
  constexpr hn::Repartition<std::uint64_t, hn::DFromV<Vector>> longs;
  [[maybe_unused]] const auto times = [](auto x, std::uint64_t y) HWY_ATTR {
    constexpr hn::Repartition<std::uint32_t, hn::DFromV<Vector>> halves;
    return hn::MulEven(hn::BitCast(halves, x), hn::Set(halves, static_cast<std::uint32_t>(y)));
  };
  if constexpr (sizeof(Word) == 1) {
    constexpr hn::Repartition<std::uint16_t, hn::DFromV<Vector>> pairs;
    const auto x = hn::BitCast(pairs, v);
    const auto low_bytes = hn::Set(pairs, 0xFF);
    const auto even = hn::Mul(hn::And(low_bytes, x), hn::Set(pairs, factor));
    const auto odd = hn::Mul(hn::ShiftRight<8>(x), hn::Set(pairs, factor));
    return hn::BitCast(d, hn::Or(hn::ShiftRight<8>(even), hn::AndNot(low_bytes, odd)));
  } else if constexpr (sizeof(Word) == 2) {
    return hn::MulHigh(v, hn::Set(d, factor));
  } else if constexpr (sizeof(Word) == 4) {
    const auto odd = times(hn::ShiftRight<32>(hn::BitCast(longs, v)), factor);
    return hn::OddEven(hn::BitCast(d, odd), hn::BitCast(d, hn::ShiftRight<32>(times(v, factor))));
  } else {
    // Long multiplication with two digits of 32 bits.
    const Vector upper = hn::ShiftRight<32>(v);
    const Vector first = hn::Add(times(upper, factor), hn::ShiftRight<32>(times(v, factor)));
    const Vector second = hn::Add(times(v, factor >> 32), hn::And(first, hn::Set(d, 0xFFFFFFFF)));
    return hn::Add(times(upper, factor >> 32),
                   hn::Add(hn::ShiftRight<32>(first), hn::ShiftRight<32>(second)));
  }
}

/// Divides exactly by multiplying, as in Granlund and Montgomery's "Division by invariant integers
/// using multiplication". The multiplier has one bit more than a word, and `factor` is the rest.
template <class Word>
struct Reciprocal {
  Reciprocal() = default;

  explicit Reciprocal(Word nonzero) : divisor{nonzero} {
    using Double = std::conditional_t<sizeof(Word) == 8, __uint128_t, std::uint64_t>;
    const auto length = static_cast<int>(std::bit_width(static_cast<Word>(divisor - 1)));
    factor =
        static_cast<Word>((((Double{1} << length) - divisor) << 8 * sizeof(Word)) / divisor + 1);
    first_shift = std::min(length, 1);
    second_shift = length - first_shift;
  }

  template <class Vector>
  HWY_INLINE Vector times(Vector v) const {
    const Vector high = high_product(v, factor);
    const Vector sum = hn::Add(high, hn::ShiftRightSame(hn::Sub(v, high), first_shift));
    return hn::ShiftRightSame(sum, second_shift);
  }

  Word divisor = 1;
  Word factor = 1;
  int first_shift = 0;
  int second_shift = 0;
};

}  // namespace headrace::cpu::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
