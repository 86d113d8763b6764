#pragma once

// Arrays of any type as bytes and as numbers, with no help from the library's own encoders.

#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "headrace/headrace.hpp"
#include "reference/numbers.hpp"

namespace headrace::testing {

inline constexpr Index least_index = std::numeric_limits<Index>::min();
inline constexpr Index most_index = std::numeric_limits<Index>::max();

using Bytes = std::vector<std::byte>;

using reference::part_at;
using reference::part_width;
using reference::parts_in;
using reference::value_of_part;

/// The elements of any view, last axis fastest.
Bytes bytes_of(Queue& queue, const View& view);
std::vector<long double> parts_of(Queue& queue, const View& view);

/// A view inside memory of its own, in which every other byte is a guard.
struct Arrangement {
  std::vector<Index> shape;
  std::vector<int> order = {};    ///< the axes, slowest first; else C's order
  std::vector<Index> steps = {};  ///< of each axis, of either sign; else 1
  Index padding = 0;              ///< elements after each run of the fastest axis
  Index shift = 0;                ///< parts before the first element; elements if they are 4-bit

  std::string text() const;
};

/// Inside a property: up to 4 axes, of which one may be long.
Arrangement any_placement(int least_rank, Index longest);

/// Its elements start as unlike bytes.
View place(Queue& queue, Type type, const Arrangement& placement);

/// Runs `write` on a placed view, and gives its elements. Fails the test if another byte changes.
Bytes written_by(Queue& queue, Type type, const Arrangement& placement,
                 const std::function<void(const View&)>& write);

}  // namespace headrace::testing
