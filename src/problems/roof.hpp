#pragma once

#include "headrace/timer.hpp"
#include "headrace/type.hpp"

namespace headrace::detail {

inline constexpr Index roof_block_bytes = 16;
inline constexpr Index reread_unit_bytes = 16 << 10;
inline constexpr unsigned roof_fill_multiplier = 0x9E3779B1;

/// A plain pass over whole allocations. A read sets the first word of `target` to 1 if some block
/// of `source` is all ones. A fill sets word w of `target` to w * roof_fill_multiplier.
struct RoofPass {
  Traffic traffic;
  Index blocks;
  void* source;
  void* target;
  Index passes = 0;  // if not 0, a read goes round its blocks this often
};

}  // namespace headrace::detail
