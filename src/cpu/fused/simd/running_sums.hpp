#pragma once

// Running sums down the columns of dense matrices of any width, in the best instruction set.

#include "cpu/fused/simd/prefetcher.hpp"

namespace headrace::cpu::fused {

/// Matrices that lie end to end. A state has the type of a ColumnFold's.
struct RunningSums {
  const void* terms;
  Index members, rows, width;
  /// Of each column: the identity, or if `continues` the sum so far, which is brought up to date.
  void* running;
  bool continues;  // Then there is one matrix.
  /// Of each column, or null; only if it `continues`. It may be large, and is kept apart so that it
  /// rounds each sum only once.
  const void* base;
  /// base + running, at each term. It is not the terms, and a vector past its end may be written.
  void* results;
};

using RunningLoop = void (*)(const RunningSums& sums, Prefetcher& prefetcher);

/// For terms of a real or an integer type.
RunningLoop running_loop_for(Type stored);

}  // namespace headrace::cpu::fused
