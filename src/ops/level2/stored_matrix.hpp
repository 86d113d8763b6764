#pragma once

#include "headrace/matrix.hpp"
#include "headrace/shard.hpp"
#include "problems/level2.hpp"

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

/// The whole matrix, as if its other columns were stored round the shard's.
StoredMatrix stored_matrix(const Shard& shard, detail::Address elements);

/// Rows [row, row + shape.rows) and likewise columns of a StoredMatrix, as a matrix of their own.
struct Block {
  StoredMatrix stored;
  Index row;
  Index column;

  bool is_empty() const { return stored.shape.rows == 0 || stored.shape.columns == 0; }
};

/// Where some columns have their elements.
struct ColumnBlocks {
  ColumnBlocks(const StoredMatrix& whole, Type type, ColumnRange range);

  Block all;
  Block square;  // its diagonal is the matrix's
  Block above;
  Block below;
};

/// The matrix as row sums, column sums and a diagonal of its memory.
detail::ProductTerms product_terms(const Matrix& matrix, const StoredMatrix& stored);

}  // namespace headrace::ops
