#pragma once

// The canonical problems of level 2: what is left of a call after `ops` has checked it. All are
// column-major.

#include <complex>

#include "headrace/type.hpp"
#include "problems/address.hpp"
#include "problems/kernel_types.hpp"

namespace headrace::detail {

struct VectorOperand {
  Address address;
  Index step = 1;
  bool narrow = false;  // holds f16 or bf16, like the matrix, and not f32
};

/// On the device if its address has a handle, else `value`.
struct ScalarOperand {
  Address address = {};
  std::complex<double> value = {};

  bool is_known_zero() const { return address.handle == nullptr && value == 0.0; }
};

/// y = alpha * (R x + C'x + D x) + beta * y; see kernels/level2/product_terms.h.
///
/// With a diagonal term the shape is a square's triangle without its diagonal. Otherwise rows and
/// columns that reference nothing are cut from the shape, so `outputs` may pass its edge.
struct Product {
  Type type;  // of the matrix; the scalars and the sums have its compute_type
  Shape shape;
  ProductTerms terms;
  Index outputs;
  Address a;
  VectorOperand x;
  VectorOperand y;
  ScalarOperand alpha;
  ScalarOperand beta;
  Index members = 1;
  bool in_place = false;  // y is x

  /// A block of a larger matrix: its row i goes with element i + row_shift of x and y, and likewise
  /// its columns. Only tiles take it. With a shift it has no diagonal term.
  bool is_block = false;
  Index row_shift = 0;
  Index column_shift = 0;

  bool sums_rows() const { return terms.rows != SUM_NONE; }
  bool sums_columns() const { return terms.columns != SUM_NONE; }
  bool is_mirrored() const { return sums_rows() && sums_columns(); }

  /// Whether the matrix is a full rectangle with no structure.
  bool is_dense() const {
    return !is_block && terms.diagonal == DIAGONAL_NONE && shape.curve == 0 && shape.rows > 0 &&
           shape.below >= shape.rows - 1 && shape.above >= shape.columns - 1 &&
           outputs == (sums_rows() ? shape.rows : shape.columns);
  }
};

/// A += alpha * x * y', and perhaps its mirror; see kernels/level2/update_terms.h. The shape is a
/// rectangle, or a triangle with its diagonal.
struct Update {
  Type type;
  Shape shape;
  UpdateTerms terms;
  Address a;
  VectorOperand x;
  VectorOperand y;
  ScalarOperand alpha;
  Index members = 1;
};

/// x = inverse(R + C' + D) x. The terms have rows or columns but not both, and the shape is a
/// square's triangle without its diagonal.
struct Solve {
  Type type;
  Shape shape;
  ProductTerms terms;
  Address a;
  VectorOperand x;
  Index members = 1;
};

/// Sets the elements of `target_shape`; see kernels/level2/conversion_terms.h.
struct Conversion {
  Type type;
  Shape source_shape;
  Shape target_shape;
  ConversionTerms terms;
  Address source;
  Address target;
  Index members = 1;
};

}  // namespace headrace::detail
