// What chains of reals and of integers share. Included once for each Highway target.

#if defined(HEADRACE_CPU_FUSED_CHAIN_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef HEADRACE_CPU_FUSED_CHAIN_INL
#undef HEADRACE_CPU_FUSED_CHAIN_INL
#else
#define HEADRACE_CPU_FUSED_CHAIN_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>

#include "cpu/fused/simd/chain.hpp"
#include "cpu/prefetch.hpp"
#include "cpu/range.hpp"

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::fused::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// How many vectors of T hold four cache lines of `Stored`, as far as there are registers. More
/// lines at a time make bursts of prefetches, and fewer leave too many branches for each.
template <class T, class Stored = T>
constexpr Index vectors_for =
    std::min<Index>(8, 4 * line_bytes / (hn::MaxLanes(hn::ScalableTag<T>{}) * sizeof(Stored)));

/// The value v of a chain, in `Count` vectors, for the lanes from `first` on.
template <class T, Index Count>
class Registers {
 public:
  static constexpr hn::ScalableTag<T> d{};
  static constexpr Index size = sizeof(T);
  static constexpr Index width = hn::MaxLanes(d);
  static constexpr Index lanes = Count * width;

  HWY_INLINE explicit Registers(std::byte* const* slots) : slots_{slots} {}

  HWY_INLINE void move_to(Index first) { first_ = first; }

 protected:
  using Vector = hn::Vec<hn::ScalableTag<T>>;

  HWY_INLINE T uniform_value(Place place) const {
    return *reinterpret_cast<T*>(slots_[place.slot]);
  }

  HWY_INLINE T* at(Place place) const {
    return reinterpret_cast<T*>(slots_[place.slot] + first_ * place.size);
  }

  HWY_INLINE Vector vector(Index k) const { return vectors_[k]; }

  /// Replaces each vector by change(vector, its first lane).
  template <class Change>
  HWY_INLINE void each(const Change& change) {
#pragma GCC unroll 8
    for (Index k = 0; k < Count; ++k) vectors_[k] = change(vectors_[k], k * width);
  }

  template <bool Streams, class Elements, class Element>
  static HWY_INLINE void write(Elements elements, Element* to) {
    constexpr hn::DFromV<Elements> tag;
    Streams ? hn::Stream(elements, tag, to) : hn::StoreU(elements, tag, to);
  }

  template <bool Streams>
  HWY_INLINE void write_all(T* to) const {
#pragma GCC unroll 8
    for (Index k = 0; k < Count; ++k) write<Streams>(vectors_[k], to + k * width);
  }

 private:
  std::byte* const* slots_;
  Index first_ = 0;
  std::array<Vector, Count> vectors_{};
};

/// Takes a range of lanes through every link. `Follower` is registers that can follow and store.
template <class Follower>
HWY_FLATTEN void run_range(const Chain& chain, std::byte* const* slots, Range range,
                           Prefetcher& prefetcher, bool streams) {
  constexpr Index bytes = Follower::lanes * Follower::size;
  const std::span<const Link> links = chain.links;
  const Link* const streamed = streams ? &links.back() : nullptr;
  const Index work = bytes * std::ssize(links);
  Follower registers{slots};
  for (Index first = range.first; first < range.end; first += Follower::lanes) {
    prefetcher.pace(work);
    registers.move_to(first);
    for (const Link& link : links) {
      registers.follow(link);
      if (link.target.slot < 0) continue;
      &link == streamed ? registers.template store<true>(link.target)
                        : registers.template store<false>(link.target);
    }
  }
}

}  // namespace headrace::cpu::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
