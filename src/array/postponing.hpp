#pragma once

// A look at one value need not store every live array. Libraries often look while they hold large
// temporaries, which they then drop.

#include "array/trace.hpp"

namespace headrace::array {

/// Work on smaller arrays takes less time than the look does.
inline constexpr Index min_postponed_size = 1 << 18;

/// Of the live nodes that are not wanted, lets off those that keep no large array alive. A cheap
/// map need then not be stored, and any other need not have a kernel of its own. A cut lets
/// off only cheap maps, such as the activations that a backward pass will read.
void postpone(Trace& trace);

}  // namespace headrace::array
