#pragma once

#include <string>

#include "ir/program.hpp"

namespace headrace::gpu {

/// The words of a fold's state. Each field has one or two of its own.
int state_words(const ir::Program& program);

/// The program as the types and functions that kernels/fused/ is written against.
std::string printed(const ir::Program& program);

}  // namespace headrace::gpu
