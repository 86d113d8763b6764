#pragma once

#include "core/problems.hpp"
#include "headrace/matrix.hpp"

namespace headrace::ops {

/// A matrix's memory, read in column-major order.
struct StoredMatrix {
  detail::Address address;
  detail::Shape shape;         // with the diagonal
  detail::Shape off_diagonal;  // of a triangle; else the same as `shape`
  bool transposed;             // the memory holds the transpose: the matrix is row-major
  bool conjugated;             // the memory holds the conjugate
  Index diagonal;              // DIAGONAL_*, before any conjugation
};

/// `elements` is the address of the matrix's view.
StoredMatrix stored_matrix(const Matrix& matrix, detail::Address elements);

/// The matrix as row sums, column sums and a diagonal of its memory.
detail::ProductTerms product_terms(const Matrix& matrix, const StoredMatrix& stored);

}  // namespace headrace::ops
