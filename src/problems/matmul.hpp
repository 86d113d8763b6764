#pragma once

// Products of matrices, as the back ends and BLAS libraries take them.

#include <functional>

#include "problems/fused.hpp"

namespace headrace::detail {

/// With no more rows or columns than this, a product is bound by memory, and reads the other factor
/// once.
inline constexpr Index max_thin_side = 32;

/// result[member, row, column] = the sum along `depth` of a[member, row] * b[member, column].
/// The factors a and b are *sides* 0 and 1: the two outputs of a prologue.
struct MatrixProduct {
  /// `prologue.lines` ends with the rows and then the columns. Neither is empty.
  MatrixProduct(const Prologue& prologue, Index rows, Index columns, std::array<bool, 2> plain,
                Address its_result);

  /// Whether the sides are equal, as in a Gram matrix.
  bool is_symmetric() const;

  Bound bound;
  Type type;  // f32, f64, c32, c64 or an integer of 4 or 8 bytes; on a GPU also f16 or bf16
  std::array<Index, 2> counts;  // of each side's lines: the rows, and the columns
  Axis lines;                   // each operand's stride along the lines of its own side
  Axis depth;
  Space batch;
  std::array<unsigned, 2> inputs;  // that each side is computed from, with a bit for each
  std::array<bool, 2> is_plain;    // the side is its one input
  Address result;                  // contiguous
};

/// BLAS's c = a * b in column-major order, for each of `count` members. Every size fits an int.
struct Gemm {
  struct Matrix {
    Address at;
    int pitch;
    bool is_transposed;
  };

  Type type;
  int m;
  int n;
  int k;
  int count;
  Matrix a;
  Matrix b;
  Matrix c;
};

/// Whether BLAS can take a matrix whose two axes have these extents and strides.
bool suits_blas(Index extent, Index stride, Index other_extent, Index other_stride);

/// Makes the product of calls of `gemm`. Gives false if BLAS cannot take it, or a call gives false.
bool run_as_gemms(const MatrixProduct& product, const std::function<bool(const Gemm&)>& gemm);

/// The offset, in elements, of an operand in one member.
Index offset_of_member(const Space& batch, int operand, Index member);

}  // namespace headrace::detail
