#pragma once

#include <string_view>

#include "headrace/tensor.hpp"

namespace headrace {

/// Einstein summation, with NumPy's subscripts, as in `einsum("...ij,jk->...ik", {a, b})`.
/// Three or more operands are multiplied two at a time, in an order that needs little arithmetic.
/// One operand with nothing to sum gives a view.
HEADRACE_API Tensor einsum(std::string_view subscripts, std::span<const Tensor> operands);

inline Tensor einsum(std::string_view subscripts, std::initializer_list<Tensor> operands) {
  return einsum(subscripts, std::span{operands});
}

}  // namespace headrace
