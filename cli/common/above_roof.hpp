#pragma once

#include <string_view>

namespace headrace::cli {

/// Whether a share of the roof is over 1 when it is shown with two decimals.
inline bool is_above_roof(double share) { return share >= 1.005; }

/// The roof is a measured kernel and not a bound, so a row can beat it. This is the likeliest
/// cause.
inline std::string_view why_above_roof(double bytes, bool is_warm) {
  if (bytes < 0x1p20) return "at this size the cost of a call sets both times";
  if (is_warm) return "warm caches may hold its operands";
  return "noise, or its accesses suit the memory better than a plain kernel's";
}

}  // namespace headrace::cli
