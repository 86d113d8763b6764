#pragma once

// Reads einsum's subscripts.

#include <string_view>
#include <vector>

#include "headrace/tensor.hpp"

namespace headrace::array {

/// The labels are the letters A to Z and a to z, and then the axes of an ellipsis.
inline constexpr int label_count = 52 + max_rank;

/// A label for each axis.
struct Subscripts {
  std::vector<Extents> inputs;
  Extents output;
  std::array<Index, label_count> extents;  // after broadcasting
};

/// Refuses a text that is malformed, or does not fit the operands.
Subscripts read_subscripts(std::string_view text, std::span<const Tensor> operands);

}  // namespace headrace::array
