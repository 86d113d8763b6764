#pragma once

// Cuts routines out of others, and joins them.

#include <span>

#include "ir/program.hpp"

namespace headrace::ir {

/// Whether each instruction is needed for `results`, which are some of the instructions.
std::vector<bool> needed_for(const Routine& routine, std::span<const int> results);

/// The part of a routine that those need, with them as its results.
Routine part_for(const Routine& routine, std::span<const int> results);

/// Adds an instruction of another routine, whose earlier ones are now at `places`.
int append(Routine& routine, Instruction instruction, std::span<const int> places);

}  // namespace headrace::ir
