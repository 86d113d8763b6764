#pragma once

// Finds the indices that are out of range. checks.hpp has report_bad_indices.

#include "array/recorder.hpp"

namespace headrace::array {

/// Where an index leaves [-extent, extent).
Tensor is_out_of_range(const Tensor& indices, Index extent);

/// Refuses an index that does: now if the indices are on the CPU, and otherwise at the host's next
/// look at a value on their device. Gives true if all are known to be in [0, extent). It needs a
/// Recording.
bool check_indices(std::string_view operation, const Tensor& indices, int axis, Index extent);

/// While one lives, this thread's looks do not count as such.
class UnreportedIndices {
 public:
  UnreportedIndices();
  UnreportedIndices(const UnreportedIndices&) = delete;
  UnreportedIndices& operator=(const UnreportedIndices&) = delete;
  ~UnreportedIndices();
};

}  // namespace headrace::array
