#pragma once

#include "cpu/fused/simd/loops.hpp"

namespace headrace::cpu::fused {

/// The vectorised loop for a function of f32, or null if it has none.
Loop function_loop_for(ir::Op op);

}  // namespace headrace::cpu::fused
