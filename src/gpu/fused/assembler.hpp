#pragma once

// Turns a program into the routines that kernels/fused/interpreter.cl runs.

#include <optional>
#include <vector>

#include "ir/program.hpp"

namespace headrace::gpu {

#include "kernels/fused/bytecode.h"

/// The part of a Bytecode that depends on the program alone.
struct Assembly {
  static constexpr int empty_routine = 0;
  static constexpr int identity_routine = 1;
  static constexpr int finish_routine = 2;

  /// One pass of a row program, or all of another fold. Its sets have a bit for each field.
  struct Pass {
    unsigned of_line = 0;
    unsigned of_prefix = 0;
    int term_routine = 0;
    int combine_routine = 0;
  };

  std::vector<unsigned> words;
  std::vector<Pass> passes;
  std::vector<ir::Bits> constants;
  int registers = 1;  // of each thread
  bool has_long_functions = false;
};

/// Nothing if the program folds columns, or needs more registers than an instruction can name.
std::optional<Assembly> assemble(const ir::Program& program, bool is_scan);

/// From the lowest byte.
unsigned word_of(auto... bytes) {
  unsigned word = 0;
  int shift = 0;
  ((word |= static_cast<unsigned>(bytes) << shift, shift += 8), ...);
  return word;
}

}  // namespace headrace::gpu
