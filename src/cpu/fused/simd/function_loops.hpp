#pragma once

#include "cpu/fused/simd/loops.hpp"

namespace headrace::cpu::fused {

/// The vector loop for a function of reals, or null if it has none.
Loop function_loop_for(ir::Op op, Type type);

}  // namespace headrace::cpu::fused
