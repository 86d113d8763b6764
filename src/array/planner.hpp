#pragma once

// Decides which nodes are stored, and which of those share a kernel.

#include "array/estimates.hpp"

namespace headrace::array {

/// The nodes that one kernel stores.
struct Group {
  int lead;                   // the entry whose points and form the kernel has
  unsigned row_axes;          // if any, it is a row program along these
  std::vector<Read> outputs;  // and where each is written; the earliest first
  std::vector<int> folds;     // those that give a fold its form, whether it stores them or not

  /// Whether it can be cut into launches that each have some of its points.
  bool may_be_cut(const Trace& trace) const {
    return row_axes == 0 && trace.entries[lead].is_elementwise();
  }
};

/// In an order in which they can run. Every other pending node is computed where it is read.
std::vector<Group> group_nodes(Trace& trace, const Costs& costs);

}  // namespace headrace::array
