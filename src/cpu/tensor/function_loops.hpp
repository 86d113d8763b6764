#pragma once

#include "cpu/tensor/loops.hpp"

namespace headrace::cpu::tensor {

/// The vectorised loop for a function of f32, or null if it has none.
Loop function_loop_for(ir::Op op);

}  // namespace headrace::cpu::tensor
