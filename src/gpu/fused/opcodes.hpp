#pragma once

// The operations of kernels/fused/interpreter.cl. Their code is the printer's.

#include <string>

#include "ir/program.hpp"

namespace headrace::gpu {

/// An operation on registers of 64 bits. Integers are computed as i64 or u64, and booleans as u64.
struct Opcode {
  ir::Op op;
  Type from;
  Type to;

  bool operator==(const Opcode&) const = default;
};

/// Whether it is one of the long functions of <cmath>. They take over half of the time that the
/// interpreter needs to compile, so it has a form without them.
bool is_long_function(const Opcode& opcode);

/// It is under 256.
unsigned number_of(const Opcode& opcode);

/// The function `u64 operate(int opcode, u64 a, u64 b, u64 previous)`.
std::string printed_opcodes(bool with_f64, bool with_long_functions);

}  // namespace headrace::gpu
