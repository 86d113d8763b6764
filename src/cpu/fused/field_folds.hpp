#pragma once

// Recognises the built-in folds among a program's fields, since they have loops of their own.

#include <vector>

#include "cpu/fused/simd/column_folds.hpp"
#include "cpu/fused/simd/running_sums.hpp"
#include "ir/program.hpp"

namespace headrace::cpu::fused {

/// One fold, whose state is some neighbouring fields.
struct FieldFold {
  int field;  // the first
  /// The instruction of `term` that its loop reads. The loop itself widens that, and may take its
  /// absolute value or its square.
  int source;
  ColumnFold columns;             // in a reduction
  RunningLoop running = nullptr;  // in a scan
};

/// Empty unless they cover every field. A scan has only sums. With `reads_states`, their terms are
/// states, which only the folds of one field can read.
std::vector<FieldFold> field_folds(const ir::Program& program, bool is_scan, bool reads_states);

}  // namespace headrace::cpu::fused
