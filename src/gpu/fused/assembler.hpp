#pragma once

// Turns a program into what kernels/fused/interpreter.cl runs.

#include <optional>
#include <vector>

#include "ir/program.hpp"

namespace headrace::gpu {

#include "kernels/fused/bytecode.h"

/// The part of a Bytecode that depends on the program alone.
struct Assembly {
  std::vector<unsigned> words;
  std::array<BytecodeRoutine, ROUTINES> routines{};
  std::vector<ir::Bits> constants;
  int registers = 1;  // of each thread
  bool has_long_functions = false;
};

/// Nothing if the program needs more registers than an instruction can name.
std::optional<Assembly> assemble(const ir::Program& program);

}  // namespace headrace::gpu
