#pragma once

// Software prefetches, for data that the hardware would fetch too slowly. They cannot fault, so
// they may run past the end of an operand.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "headrace/type.hpp"

namespace headrace::cpu {

/// Whether a call that moves `bytes` finds them far enough away to repay prefetches.
inline bool outgrows_cache(double bytes) { return bytes > (24 << 20); }

/// Asks for the line a little past `address`.
inline void prefetch_ahead(const void* address) {
  __builtin_prefetch(static_cast<const std::byte*>(address) + (3 << 10));
}

/// Asks for `Bytes` some pages past `position`, which should advance by `Bytes` at each call. Four
/// pages take turns, because one core fetches more from several streams than from one.
template <Index Bytes>
inline void prefetch_in_streams(const std::byte* position) {
  constexpr std::uintptr_t line = 64;
  constexpr std::uintptr_t page = 4096;
  constexpr std::uintptr_t streams = 4;
  constexpr std::uintptr_t piece = std::max<std::uintptr_t>(Bytes, line);
  position += (streams + 1) * page;
  const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(position) % (streams * page);
  const std::uintptr_t turn = offset / piece;
  const std::byte* const wanted =
      position - offset + turn % streams * page + turn / streams * piece;
  for (std::uintptr_t k = 0; k < piece; k += line) __builtin_prefetch(wanted + k, 0, 2);
}

}  // namespace headrace::cpu
