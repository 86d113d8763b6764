#pragma once

// The checks and the types that the functions of matrices share.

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

/// The real or complex type that the operands meet in. Integers become the device's widest real.
Type floating_type(std::string_view operation, std::span<const Operand> operands);

inline Type floating_type(std::string_view operation, const Tensor& x) {
  return floating_type(operation, std::array<Operand, 1>{x});
}

/// x in a type that holds its own, with its layout kept. It needs a Recording.
Tensor widened(const Tensor& x, Type type);

/// x in the type that arithmetic on `type` is done in.
Tensor with_compute_type(const Tensor& x, Type type);

/// x as a function's result of this type: with no axes, it is a scalar.
Tensor narrowed(const Tensor& x, Type type);

/// `fault` is what is wrong with member `member`, counted with the batch's last axis fastest.
[[noreturn]] void refuse_member(std::string_view operation, std::string_view fault,
                                const Extents& batch, Index member);

/// As inv, but the inverse of a singular matrix is NaN.
Tensor inverse_or_nan(std::string_view operation, const Tensor& x);

}  // namespace headrace::array
