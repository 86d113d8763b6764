// Sums of short rows that lie end to end. Included once for each Highway target.

#if defined(HEADRACE_CPU_FUSED_ROW_SUMS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef HEADRACE_CPU_FUSED_ROW_SUMS_INL
#undef HEADRACE_CPU_FUSED_ROW_SUMS_INL
#else
#define HEADRACE_CPU_FUSED_ROW_SUMS_INL
#endif

#include <hwy/highway.h>

#include "headrace/type.hpp"

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::fused::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// A vector of the sums of rows of `Length`, a power of two. load(k) gives the terms from k on.
template <Index Length, class Tag, class Load>
HWY_INLINE hn::Vec<Tag> row_sums(Tag d, const Load& load, Index first) {
  if constexpr (Length == 1) {
    return load(first);
  } else {
    const auto low = row_sums<Length / 2>(d, load, first);
    const auto high =
        row_sums<Length / 2>(d, load, first + Length / 2 * Index{hn::MaxLanes(Tag{})});
    return hn::Add(hn::ConcatEven(d, high, low), hn::ConcatOdd(d, high, low));
  }
}

}  // namespace headrace::cpu::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
