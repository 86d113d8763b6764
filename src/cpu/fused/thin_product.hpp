#pragma once

#include "cpu/fused/executor.hpp"

namespace headrace::cpu::fused {

/// Runs a reduction that is a product of real matrices with a thin side. Returns whether it is one.
bool run_thin_product(Executor& executor, Job& job, const detail::Reduction& reduction,
                      double bytes);

}  // namespace headrace::cpu::fused
