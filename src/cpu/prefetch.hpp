#pragma once

// Software prefetches, for data that the hardware would fetch too slowly. They cannot fault, so
// they may run past the end of an operand. GCC drops a call that only prefetches, unless it is
// inlined first.

#include <algorithm>
#include <cstddef>

#include "headrace/type.hpp"

namespace headrace::cpu {

inline constexpr Index line_bytes = 64;

/// How much of an operand a call prefetches as it starts.
inline constexpr Index first_prefetch_bytes = 4 << 10;

/// Prefetches the cache line a little past `address`.
[[gnu::always_inline]] inline void prefetch_ahead(const void* address) {
  __builtin_prefetch(static_cast<const std::byte*>(address) + (3 << 10));
}

/// Prefetches `bytes` from `first` into L2, which can have more misses in flight than L1.
[[gnu::always_inline]] inline void prefetch_far(const void* first, Index bytes) {
  for (Index k = 0; k < bytes; k += line_bytes) {
    __builtin_prefetch(static_cast<const std::byte*>(first) + k, 0, 2);
  }
}

/// A non-temporal prefetch of `bytes` from `first`, which will be read once.
[[gnu::always_inline]] inline void prefetch_once(const void* first, Index bytes) {
  for (Index k = 0; k < bytes; k += line_bytes) {
    __builtin_prefetch(static_cast<const std::byte*>(first) + k, 0, 0);
  }
}

template <Index Bytes>
[[gnu::always_inline]] inline void prefetch(const void* first) {
  for (Index k = 0; k < Bytes; k += line_bytes)
    __builtin_prefetch(static_cast<const std::byte*>(first) + k);
}

/// Prefetches the first of `count` elements, so that they arrive during a call's set-up.
template <class T>
[[gnu::always_inline]] inline void prefetch_start(const T* first, Index count) {
  const Index bytes = std::min<Index>(count * Index{sizeof(T)}, first_prefetch_bytes);
#pragma GCC unroll 1
  for (Index k = 0; k < bytes; k += 4 * line_bytes) {
    prefetch<4 * line_bytes>(reinterpret_cast<const std::byte*>(first) + k);
  }
}

}  // namespace headrace::cpu
