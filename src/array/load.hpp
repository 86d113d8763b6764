#pragma once

// How much a kernel holds of each thing that is limited.

#include "array/estimates.hpp"

namespace headrace::array {

struct Load {
  std::vector<Read> reads;  // of what is not yet known to be computed inside it; all different
  int other_operands = 0;
  int nodes = 0;
  int fields = 0;
  std::vector<int> scalars;  // of the trace
  int other_scalars = 0;

  /// Of computing an entry from these reads.
  void add(const Entry& entry, const InlinedReads& inlined);

  bool fits(const Trace& trace, const Costs& costs) const;
};

/// From one shared read to the next, without a new anchor.
inline constexpr Index max_compiled_distance = 32;

/// When a kernel has too many operands, the reads of one array that differ only in their offsets
/// share two: its address and an index. Each is then a short, compiled-in distance after an anchor,
/// whose own offset is a scalar.
struct SharedReads {
  std::vector<Read> anchors;  // in the order of their offsets, within each set
  int sets = 0;
  int reads = 0;
};

SharedReads share_reads(const Trace& trace, std::vector<Read> reads);

/// Whether two reads belong to one such set.
bool differ_only_in_offset(const Read& a, const Read& b);

}  // namespace headrace::array
