#pragma once

#include "cpu/level2/kernels.hpp"

namespace headrace::cpu {

/// The most that a small product's sums may fill.
inline constexpr Index small_output_bytes = 4 << 10;

/// For one member, whose x is contiguous.
void run_small_product(const Kernels& kernels, const detail::Product& product);

}  // namespace headrace::cpu
