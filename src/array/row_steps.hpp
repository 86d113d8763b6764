#pragma once

#include "array/plan.hpp"

namespace headrace::array {

/// For the CPU, joins each run of kernels that work row by row on large arrays into a row program.
/// Results that only its own steps read are then no longer stored.
void join_row_steps(const Trace& trace, std::vector<bool>& is_stored,
                    std::vector<std::unique_ptr<Kernel>>& kernels);

}  // namespace headrace::array
