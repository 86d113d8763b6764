// Rounds vectors of f32 to f16 and bf16. Included once for each Highway target.

#if defined(HEADRACE_CPU_FUSED_HALVES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef HEADRACE_CPU_FUSED_HALVES_INL
#undef HEADRACE_CPU_FUSED_HALVES_INL
#else
#define HEADRACE_CPU_FUSED_HALVES_INL
#endif

#include <hwy/highway.h>

#include <cstdint>

#include "cpu/narrow.hpp"
#include "cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::fused::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using cpu::HWY_NAMESPACE::has_f16_instructions;

/// Puts the bits of the nearest bf16 in the upper half of each lane.
template <class Vector>
HWY_INLINE auto round_upper_halves(Vector wide) {
  constexpr hn::RebindToUnsigned<hn::DFromV<Vector>> d;
  const auto bits = hn::BitCast(d, wide);
  const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(d, 1));
  const auto nearest = hn::Add(hn::Add(bits, hn::Set(d, 0x7FFF)), odd);
  const auto quiet = hn::Or(bits, hn::Set(d, 0x400000));
  return hn::IfThenElse(hn::RebindMask(d, hn::IsNaN(wide)), quiet, nearest);
}

/// One vector of the bits of round_to<Narrow>, for two of f32. Float16 needs the instructions.
template <class Narrow, class Vector>
HWY_INLINE auto rounded_bits(Vector low, Vector high) {
  constexpr hn::Repartition<std::uint16_t, hn::DFromV<Vector>> d;
  if constexpr (std::is_same_v<Narrow, Float16>) {
    constexpr hn::Rebind<hwy::float16_t, hn::DFromV<Vector>> halves;
    constexpr hn::Half<std::remove_const_t<decltype(d)>> bits;
    return hn::Combine(d, hn::BitCast(bits, hn::DemoteTo(halves, high)),
                       hn::BitCast(bits, hn::DemoteTo(halves, low)));
  } else {
    return hn::ConcatOdd(d, hn::BitCast(d, round_upper_halves(high)),
                         hn::BitCast(d, round_upper_halves(low)));
  }
}

}  // namespace headrace::cpu::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
