#pragma once

// Each operation of an expression, as a loop over a block, in the best instruction set.

#include <span>

#include "cpu/prefetch.hpp"
#include "ir/program.hpp"

namespace headrace::cpu::fused {

/// result[k] = f(a[k], b[k], c[k]). The result may be the same elements as an input.
using Loop = void (*)(void* result, const void* a, const void* b, const void* c, Index count);

/// Memory to prefetch while some code runs: `size` bytes for each element.
struct Wanted {
  const std::byte* first;
  Index size;
};

[[gnu::always_inline]] inline void prefetch_elements(std::span<const Wanted> wanted, Index first,
                                                     Index end) {
  for (const auto [start, size] : wanted) {
    for (Index at = first * size; at < end * size; at += line_bytes) __builtin_prefetch(start + at);
  }
}

/// A loop that prefetches as it goes, and writes past the caches. The result is whole cache lines.
using StreamingLoop = void (*)(void* result, const void* a, const void* b, Index count,
                               std::span<const Wanted> wanted);

/// A product and a sum in one loop. Both are rounded, except in `fma`.
enum class Fusion : std::uint8_t { none, ab_plus_c, ab_minus_c, c_minus_ab, fma };

struct Operation {
  ir::Op op;  // a conversion to the same type copies
  Type result;
  Type input;  // the first
  Fusion fusion = Fusion::none;
};

Loop loop_for(const Operation& operation);

/// Null but for the integer operations that cost less than their stores. Reals have chains.
StreamingLoop streaming_loop_for(const Operation& operation);

}  // namespace headrace::cpu::fused
