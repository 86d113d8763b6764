// Loads that widen elements to the type of a vector. Included once for each Highway target.

#if defined(HEADRACE_CPU_FUSED_WIDENING_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef HEADRACE_CPU_FUSED_WIDENING_INL
#undef HEADRACE_CPU_FUSED_WIDENING_INL
#else
#define HEADRACE_CPU_FUSED_WIDENING_INL
#endif

#include <hwy/highway.h>

#include <cstring>
#include <type_traits>

#include "cpu/vectors-inl.hpp"
#include "ir/arithmetic.hpp"

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::fused::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// An integer is extended by its own sign.
template <class Tag, class Stored>
HWY_INLINE hn::Vec<Tag> load_as(Tag d, const Stored* from) {
  using Lane = hn::TFromD<Tag>;
  if constexpr (std::is_class_v<Stored>) {
    return cpu::HWY_NAMESPACE::Vectors<float>::load(from);
  } else if constexpr (sizeof(Stored) == sizeof(Lane)) {
    return hn::BitCast(d, hn::LoadU(hn::Rebind<Stored, Tag>{}, from));
  } else if constexpr (std::is_floating_point_v<Stored>) {
    return hn::PromoteTo(d, load_as(hn::Rebind<Stored, Tag>{}, from));
  } else {
    using Whole = std::conditional_t<std::is_signed_v<Stored>, hwy::MakeSigned<Lane>,
                                     hwy::MakeUnsigned<Lane>>;
    using Part = std::conditional_t<sizeof(Lane) == 8, hwy::MakeNarrow<Whole>, Stored>;
    return hn::BitCast(
        d, hn::PromoteTo(hn::Rebind<Whole, Tag>{}, load_as(hn::Rebind<Part, Tag>{}, from)));
  }
}

/// The same, touching nothing from `limit` on. Those lanes are 0.
template <class Tag, class Stored>
HWY_INLINE hn::Vec<Tag> load_before(Tag d, const Stored* from, const std::byte* limit) {
  std::array<Stored, hn::MaxLanes(Tag{})> copy;
  const Index room = limit - reinterpret_cast<const std::byte*>(from);
  if (HWY_UNLIKELY(room < Index{sizeof copy})) {
    copy = {};
    if (room > 0) std::memcpy(copy.data(), from, static_cast<std::size_t>(room));
    from = copy.data();
  }
  return load_as(d, from);
}

/// Calls `function` with a zero of a real or an integer type. A boolean is a byte.
template <class Function>
decltype(auto) with_stored_type(Type type, const Function& function) {
  if (type == Type::f16) return function(Float16{});
  if (type == Type::bf16) return function(BFloat16{});
  return ir::with_arithmetic_type(type, [&]<class T>(T) {
    return function(std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>{});
  });
}

}  // namespace headrace::cpu::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
