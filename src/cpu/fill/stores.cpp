#include "cpu/fill/stores.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/fill/stores.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Whole lines are written without first being read.
void stream_bytes(const std::byte* from, std::byte* to, Index bytes) {
  constexpr Index line = 64;
  constexpr hn::CappedTag<std::uint8_t, line> d;
  const Index head = std::min(bytes, -reinterpret_cast<std::intptr_t>(to) & (line - 1));
  const Index end = head + (bytes - head) / line * line;
  std::memcpy(to, from, head);
  for (Index k = head; k < end; k += hn::MaxLanes(d)) {
    hn::Stream(hn::LoadU(d, reinterpret_cast<const std::uint8_t*>(from + k)), d,
               reinterpret_cast<std::uint8_t*>(to + k));
  }
  std::memcpy(to + end, from + end, bytes - end);
}

}  // namespace headrace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace::cpu {
namespace {

HWY_EXPORT(stream_bytes);

template <Index bytes>
void copy_units(const std::byte* from, Index from_step, std::byte* to, Index to_step, Index count) {
  for (Index k = 0; k < count; ++k)
    std::memcpy(to + k * to_step * bytes, from + k * from_step * bytes, bytes);
}

}  // namespace

void UnitStores::copy(const std::byte* from, Index from_step, std::byte* to, Index to_step,
                      Index count) const {
  if (from == to && (from_step == to_step || count == 1)) return;
  if (from_step == 1 && to_step == 1) {
    const Index bytes = count * unit_bytes_;
    if (streams_ && bytes >= 512) return HWY_DYNAMIC_DISPATCH(stream_bytes)(from, to, bytes);
    std::memcpy(to, from, bytes);
    return;
  }
  switch (unit_bytes_) {
    case 1: return copy_units<1>(from, from_step, to, to_step, count);
    case 2: return copy_units<2>(from, from_step, to, to_step, count);
    case 4: return copy_units<4>(from, from_step, to, to_step, count);
    case 8: return copy_units<8>(from, from_step, to, to_step, count);
    default: return copy_units<16>(from, from_step, to, to_step, count);
  }
}

void UnitStores::flush() const {
  if (streams_) hwy::FlushStream();
}

}  // namespace headrace::cpu
#endif
