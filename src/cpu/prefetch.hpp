#pragma once

// Software prefetches, for data that the hardware would fetch too slowly. They cannot fault, so
// they may run past the end of an operand. GCC drops a call that only prefetches, unless it is
// inlined first.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "headrace/type.hpp"

namespace headrace::cpu {

/// Whether a call that moves `bytes` finds them far enough away to repay prefetches.
inline bool outgrows_cache(double bytes) { return bytes > (24 << 20); }

/// Asks for the line a little past `address`.
[[gnu::always_inline]] inline void prefetch_ahead(const void* address) {
  __builtin_prefetch(static_cast<const std::byte*>(address) + (3 << 10));
}

/// Asks for `Bytes` well past `position`, which should advance by `Bytes` at each call. Four
/// runs take turns, because one core fetches more from several streams than from one.
template <Index Bytes>
[[gnu::always_inline]] inline void prefetch_in_streams(const std::byte* position) {
  constexpr std::uintptr_t line = 64;
  constexpr std::uintptr_t run = 16 << 10;
  constexpr std::uintptr_t streams = 4;
  constexpr std::uintptr_t piece = std::max<std::uintptr_t>(Bytes, line);
  position += (streams + 1) * run;
  const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(position) % (streams * run);
  const std::uintptr_t turn = offset / piece;
  const std::byte* const wanted = position - offset + turn % streams * run + turn / streams * piece;
  for (std::uintptr_t k = 0; k < piece; k += line) __builtin_prefetch(wanted + k, 0, 2);
}

}  // namespace headrace::cpu
