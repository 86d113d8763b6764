#pragma once

// What the planner can tell of each node from the nodes before it.

#include "array/reads.hpp"

namespace headrace::array {

struct Costs {
  // In the time that it takes to move a byte.
  double instruction;
  double launch;

  bool is_gpu;
  Index compute_units;
  int max_row_folds;  // and scans, in one row program
};

Costs costs_of(const DeviceInfo& info);

struct Estimate {
  double work = 0;            // instructions for one element, with what would be computed for it
  std::uint64_t sources = 0;  // a bit for each large array that it would read; some share one
  double source_bytes = 0;    // of one element of each
  int row_fold = -1;  // a fold that suits rows, and that it is a function of, element by element
};

/// Of each entry. It also marks the forms that the entries may take.
std::vector<Estimate> estimate(Trace& trace, const Costs& costs);

bool seeks_place(const Node& node);

/// Whether a fold's state is one number.
bool carries_one_value(const Node& fold);

}  // namespace headrace::array
