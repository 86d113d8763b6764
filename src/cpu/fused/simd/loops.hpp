#pragma once

// Each operation of an expression, as a loop over a block, in the best instruction set.

#include "ir/program.hpp"

namespace headrace::cpu::fused {

/// result[k] = f(a[k], b[k], c[k]). The result may be the same elements as an input.
using Loop = void (*)(void* result, const void* a, const void* b, const void* c, Index count);

/// A product and a sum in one loop. Both are rounded, except in `fma`.
enum class Fusion : std::uint8_t { none, ab_plus_c, ab_minus_c, c_minus_ab, fma };

struct Operation {
  ir::Op op;  // a conversion to the same type copies
  Type result;
  Type input;  // the first
  Fusion fusion = Fusion::none;
};

Loop loop_for(const Operation& operation);

}  // namespace headrace::cpu::fused
