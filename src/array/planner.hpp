#pragma once

// Decides which nodes are stored, and which of those share a kernel.

#include "array/reads.hpp"

namespace headrace::array {

/// What a device pays, in the time that it takes to move a byte.
struct Costs {
  double instruction;
  double launch;
};

Costs costs_of(const DeviceInfo& info);

/// The nodes that one kernel stores. They have one shape of points, and are all folds along the
/// same axes, or all maps; or there is only one.
struct Group {
  std::vector<int> outputs;  // entries, the earliest first
};

/// In an order in which they can run. Every other pending node is computed where it is read.
std::vector<Group> group_nodes(const Trace& trace, const Costs& costs);

}  // namespace headrace::array
