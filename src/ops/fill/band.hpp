#pragma once

#include <array>
#include <limits>

#include "headrace/queue.hpp"
#include "ops/operands.hpp"

namespace headrace::ops {

/// 16 bytes of one element.
using Chunk = std::array<unsigned, 4>;

/// The diagonals that are kept.
struct Band {
  Index lowest = std::numeric_limits<Index>::min();
  Index highest = std::numeric_limits<Index>::max();
};

/// An array's elements, as seen from each element of the output. Those outside the band need not
/// exist, so it is not a View.
struct Source {
  detail::Address address = {};
  Extents strides = {};
};

inline Source source_of(const View& x) { return {address_of(x), x.strides()}; }

/// Sets `out` to 0 outside the band. The band comes from `source` if that has memory, and is
/// otherwise `value`.
void fill_band(Queue& queue, const View& out, Band band, const Source& source,
               const Chunk& value = {});

}  // namespace headrace::ops
