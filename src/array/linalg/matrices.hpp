#pragma once

// The checks that the functions of matrices share.

#include "array/formula_types.hpp"
#include "headrace/linalg.hpp"

namespace headrace::array {

struct MatrixShape {
  Extents batch;
  Index rows;
  Index columns;
};

/// These refuse a tensor that has no such matrices.
MatrixShape matrix_shape(std::string_view operation, const Tensor& x);
MatrixShape square_shape(std::string_view operation, const Tensor& x);

/// `fault` is what is wrong with member `member`, counted with the batch's last axis fastest.
[[noreturn]] void refuse_member(std::string_view operation, std::string_view fault,
                                const Extents& batch, Index member);

/// As inv, but the inverse of a singular matrix is NaN.
Tensor inverse_or_nan(std::string_view operation, const Tensor& x);

}  // namespace headrace::array
