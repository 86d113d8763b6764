#pragma once

// Checks the arrays of a fill, and lays them out.

#include <string_view>

#include "headrace/queue.hpp"
#include "problems/fill.hpp"

namespace headrace::ops {

/// Refuses 4-bit pairs, whose two values a pattern would have to tell apart.
void require_whole_elements(std::string_view operation, Type type);

void require_input(std::string_view operation, std::string_view name, const Queue& queue,
                   const View& view);
void require_output(std::string_view operation, std::string_view name, const Queue& queue,
                    const View& view);

/// The real (0) or imaginary (1) parts of complex elements.
View part_view(const View& elements, int part);

/// The units of `out`, whose first element is at `position`.
detail::NumberedUnits numbered_units(const View& out, Index position);

}  // namespace headrace::ops
