#pragma once

// Loops across the elements of a block for the commonest folds, in the best instruction set. Other
// folds cross elements by moving them and running `combine`, which takes several passes.

#include "ir/program.hpp"

namespace headrace::cpu::fused {

struct Sums {
  /// Adds up each of `rows` neighbouring rows. `sums` may be `terms`.
  void (*add_rows)(void* sums, const void* terms, Index rows, Index length);
  /// sums[k] = *carry + terms[0] + ... + terms[k]. `sums` may be `terms`.
  void (*add_running)(void* sums, const void* carry, const void* terms, Index count);
};

/// Null for a type that `sum` never has.
const Sums* sums_for(Type type);

/// For the least or the greatest term. A NaN is more extreme than any number.
struct Extremes {
  /// Replaces *record by the extreme of the terms if that is more extreme, and says whether it did.
  bool (*update)(void* record, const void* terms, Index count);
  /// Sets *record to the extreme of one or more terms, and gives its first place.
  Index (*find)(void* record, const void* terms, Index count);
};

/// `op` is min or max.
const Extremes* extremes_for(ir::Op op, Type type);

}  // namespace headrace::cpu::fused
