#pragma once

// Whether the operands of a level 2 call share elements.

#include <algorithm>
#include <cstdlib>

#include "problems/level2.hpp"

namespace headrace::ops {

/// The referenced elements of a batch of matrices, on a line of bytes that all operands share.
/// A vector is a matrix of one row or one column.
struct Footprint {
  /// Its bytes lie in [first(), end()). Neither this nor the batch may be empty.
  Index first() const { return origin + std::min<Index>(0, (members - 1) * member_stride); }
  Index end() const {
    const Index last = shape.columns - 1;
    return origin + (column_start(shape, last) + end_row(shape, last)) * element_size +
           std::max<Index>(0, (members - 1) * member_stride);
  }

  bool is_empty() const { return members == 0 || shape.rows == 0 || shape.columns == 0; }

  Index origin = 0;  // of element (0, 0) of member 0
  detail::Shape shape = {};
  Index element_size = 0;
  Index members = 1;
  Index member_stride = 0;  // in bytes
  /// If not null, member m lies table[m] bytes further on, and the stride is 0. first() and end()
  /// leave that out.
  void* const* table = nullptr;
};

/// Of `count` elements from `start`, `step` elements apart.
inline Footprint vector_footprint(Index start, Index count, Index step, Index element_size) {
  const Index origin = start + std::min<Index>(0, (count - 1) * step * element_size);
  const Index distinct = step == 0 ? std::min<Index>(count, 1) : count;
  return {origin,
          std::abs(step) == 1 ? detail::Shape{distinct, 1, distinct, 0, distinct, 0}
                              : detail::Shape{1, distinct, 0, distinct, std::abs(step), 0},
          element_size};
}

/// overlap(), of two that are not empty.
bool elements_overlap(const Footprint& a, const Footprint& b);

inline bool bounds_meet(const Footprint& a, const Footprint& b) {
  return a.first() < b.end() && b.first() < a.end();
}

/// Whether a byte is in both. The answer is exact, but for batches so entangled that it would take
/// too long, which count as overlapping.
inline bool overlap(const Footprint& a, const Footprint& b) {
  if (a.is_empty() || b.is_empty()) return false;
  return (a.table || b.table || bounds_meet(a, b)) && elements_overlap(a, b);
}

/// Likewise, whether a byte is in two members.
bool members_overlap(const Footprint& batch);

}  // namespace headrace::ops
