#pragma once

// A dot product of dense operands keeps its sums in registers, and needs no pass to deinterleave or
// to widen its elements.

#include <array>
#include <optional>

#include "ir/program.hpp"

namespace headrace::cpu::fused {

struct DotProduct {
  /// Adds the products of `count` elements to *real, and to *imaginary if they are complex.
  void (*add)(const DotProduct& form, void* real, void* imaginary, const void* x, const void* y,
              Index count);
  /// Of the product of a part of x and a part of y, with the real parts first.
  std::array<std::array<int, 2>, 2> signs;
};

/// Of a program whose fields are sums, if its term is the product of operands 0 and 1, of one type,
/// each perhaps conjugated, or widened from f32.
std::optional<DotProduct> find_dot_product(const ir::Program& program);

}  // namespace headrace::cpu::fused
