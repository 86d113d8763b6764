#pragma once

#include <string>

#include "ir/program.hpp"

namespace headrace::gpu {

/// The words of a fold's state. Each field has one or two of its own.
int state_words(const ir::Program& program);

/// The expression of one operation that has inputs, of which the first has type `from`.
std::string printed_operation(ir::Op op, Type from, Type to,
                              const std::array<std::string, 3>& inputs);

/// The program as the types and functions that kernels/fused/ is written against.
std::string printed(const ir::Program& program);

}  // namespace headrace::gpu
