#pragma once

#include <variant>
#include <vector>

#include "problems/fused.hpp"

namespace headrace::detail {

/// A row program as the CPU runs it: every step in turn, on a block of rows that stays in cache.
/// A step reads only its own row of what earlier steps write.
struct RowSteps {
  struct Step {
    std::variant<Mapping, Reduction, Scanning> problem;  // of the first row
    Axis rows;
    bool folds_rows;  // no later step then reads its results

    /// For each operand, the temporary that is its memory, or -1.
    std::array<int, ir::max_operands> temporaries;
  };

  std::vector<Step> steps;
  std::vector<Index> temporary_bytes;  // for one row of each
  Index block_rows;
};

}  // namespace headrace::detail
