// How stored elements become terms, and terms become sums. Included once for each Highway target.

#if defined(HEADRACE_CPU_FUSED_WIDENING_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef HEADRACE_CPU_FUSED_WIDENING_INL
#undef HEADRACE_CPU_FUSED_WIDENING_INL
#else
#define HEADRACE_CPU_FUSED_WIDENING_INL
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <type_traits>

#include "cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::fused::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Integers of either sign have sums that wrap.
template <class Stored>
using SumOf = std::conditional_t<std::is_integral_v<Stored>, std::uint64_t, Wide<Stored>>;

/// A type that holds the sum of 128 elements.
template <class Stored>
using TermOf =
    std::conditional_t<std::is_integral_v<Stored> && sizeof(Stored) <= 2,
                       std::conditional_t<sizeof(Stored) == 1, std::int16_t, std::int32_t>,
                       SumOf<Stored>>;

template <class Stored>
HWY_INLINE SumOf<Stored> as_sum(Stored element) {
  if constexpr (std::is_integral_v<Stored>) {
    return static_cast<std::uint64_t>(element);  // NOLINT(bugprone-signed-char-misuse)
  } else {
    return widen(element);
  }
}

template <class Stored>
HWY_INLINE auto load_terms(const Stored* from) {
  using Tag = hn::ScalableTag<TermOf<Stored>>;
  if constexpr (!std::is_integral_v<Stored>) {
    return cpu::HWY_NAMESPACE::Vectors<Wide<Stored>>::load(from);
  } else if constexpr (sizeof(Stored) == 8) {
    return hn::LoadU(Tag{}, from);
  } else {
    using Promoted = std::conditional_t<std::is_signed_v<Stored>, hn::RebindToSigned<Tag>, Tag>;
    return hn::BitCast(Tag{},
                       hn::PromoteTo(Promoted{}, hn::LoadU(hn::Rebind<Stored, Tag>{}, from)));
  }
}

/// Calls use(sums, their first lane) for each vector of sums that a vector of terms becomes.
template <class Vector, class Use>
HWY_INLINE void for_each_widened(Vector terms, const Use& use, Index first = 0) {
  using Lane = hn::TFromV<Vector>;
  if constexpr (std::is_integral_v<Lane> && sizeof(Lane) < 8) {
    constexpr hn::Half<hn::DFromV<Vector>> half;
    constexpr hn::ScalableTag<hwy::MakeWide<Lane>> wide;
    for_each_widened(hn::PromoteTo(wide, hn::LowerHalf(half, terms)), use, first);
    for_each_widened(hn::PromoteTo(wide, hn::UpperHalf(half, terms)), use,
                     first + Index{hn::MaxLanes(half)});
  } else if constexpr (std::is_integral_v<Lane>) {
    use(hn::BitCast(hn::ScalableTag<std::uint64_t>{}, terms), first);
  } else {
    use(terms, first);
  }
}

}  // namespace headrace::cpu::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
