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
  Index memory;       // in bytes
  int max_row_folds;  // and scans, in one row program

  /// Whether a kernel may compute both pieces of a piecewise node, and choose by each point's
  /// place. Otherwise it must be a map, which can be cut into a launch for each piece.
  bool selects;

  bool inlines_updates = true;
};

Costs costs_of(const DeviceInfo& info);

inline constexpr int max_updates_in_kernel = 8;

// In instructions, for one element.
inline constexpr double load_work = 3;
inline constexpr double work_of_piece = 10;  // a test of its place, and a load kept in bounds
double work_of(const Node& node);

struct Estimate {
  double work = 0;            // instructions for one element, with what would be computed for it
  std::uint64_t sources = 0;  // a bit for each large array that it would read; some share one
  double source_bytes = 0;    // of one element of each
  bool stays_in_cache =
      false;          // on the CPU, the terms of a fold that can be a step of a row program
  int updates = 0;    // of one storage, one after another, up to and with it
  int row_fold = -1;  // a fold that suits rows, and that it is a function of, element by element
};

/// Of each entry. It also marks the forms that the entries may take. The readers of an entry that
/// `is_stored` only load it.
std::vector<Estimate> estimate(Trace& trace, const Costs& costs,
                               const std::vector<bool>& is_stored);

/// A row is one group's work, so long rows must be many.
bool fills_device(Index rows, Index length, const Costs& costs);

bool seeks_place(const Node& node);

/// Whether a fold's state is one number.
bool carries_one_value(const Node& fold);

}  // namespace headrace::array
