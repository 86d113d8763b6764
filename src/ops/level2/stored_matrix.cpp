#include "ops/level2/stored_matrix.hpp"

#include <algorithm>

namespace headrace::ops {

using namespace detail;

namespace {

Index diagonal_rule(const MatrixForm& form) {
  if (form.structure == Structure::general) return DIAGONAL_NONE;
  if (form.structure == Structure::hermitian) return DIAGONAL_REAL;
  return form.diagonal == unit ? DIAGONAL_UNIT : DIAGONAL_STORED;
}

/// The part of rows [top, bottom) and of `range` that holds referenced elements.
Block block_of(StoredMatrix stored, Type type, Index top, Index bottom, ColumnRange range) {
  const Shape whole = stored.shape;
  top = std::max(top, first_row(whole, range.first));
  bottom = std::min(bottom, end_row(whole, range.end() - 1));
  const Index left = std::max(range.first, first_column(whole, top));
  const Index right = std::min(range.end(), end_column(whole, bottom - 1));
  if (top >= bottom || left >= right) {
    stored.shape = stored.off_diagonal = {};
    return {stored, 0, 0};
  }
  stored.address.offset += (column_start(whole, left) + top) * size_of(type);
  for (Shape* shape : {&stored.shape, &stored.off_diagonal}) {
    *shape = {.rows = bottom - top,
              .columns = right - left,
              .below = std::min(shape->below + left - top, bottom - top),
              .above = std::min(shape->above + top - left, right - left),
              .pitch = whole.pitch + whole.curve * left,
              .curve = whole.curve};
  }
  return {stored, top, left};
}

}  // namespace

ColumnBlocks::ColumnBlocks(const StoredMatrix& whole, Type type, ColumnRange range)
    : all{block_of(whole, type, 0, whole.shape.rows, range)},
      square{block_of(whole, type, range.first, range.end(), range)},
      above{block_of(whole, type, 0, range.first, range)},
      below{block_of(whole, type, range.end(), whole.shape.rows, range)} {}

StoredMatrix stored_matrix(const Matrix& matrix, Address elements) {
  const MatrixForm& form = matrix.form();
  const bool transposed = form.layout == row_major;
  const bool is_upper = (form.triangle == upper) != transposed;
  Shape shape{form.rows, form.columns, form.below, form.above, form.leading, 0};
  if (transposed) shape = {form.columns, form.rows, form.above, form.below, form.leading, 0};

  if (form.storage == Storage::band) {
    elements.offset += shape.above * size_of(matrix.elements().type());
    shape.pitch = form.leading - 1;
  } else if (form.storage == Storage::packed) {
    shape.pitch = is_upper ? 1 : form.rows - 1;
    shape.curve = is_upper ? 1 : -1;
  }
  shape.below = std::min(shape.below, shape.rows);
  shape.above = std::min(shape.above, shape.columns);

  Shape off_diagonal = shape;
  if (form.structure != Structure::general)
    (is_upper ? off_diagonal.below : off_diagonal.above) = -1;
  return {elements, shape, off_diagonal, transposed, form.conjugated, diagonal_rule(form)};
}

StoredMatrix stored_matrix(const Shard& shard, Address elements) {
  StoredMatrix stored = stored_matrix(shard.impl(), elements);
  const MatrixForm& form = shard.impl().form();
  const Index first = shard.range().first;
  const Index skipped = form.storage == Storage::packed
                            ? column_start(stored.shape, first) + first_row(stored.shape, first)
                            : first * form.leading;
  stored.address.offset -= skipped * size_of(shard.elements().type());
  return stored;
}

// With S the stored triangle, a symmetric matrix is S + S' + D, and a Hermitian one is
// S + conj(S') + re(D), whose transpose is its conjugate.
ProductTerms product_terms(const Matrix& matrix, const StoredMatrix& stored) {
  const auto sum = [&](bool conjugate) {
    return conjugate != stored.conjugated ? SUM_CONJUGATE : SUM_PLAIN;
  };
  const Index diagonal = stored.diagonal == DIAGONAL_STORED && stored.conjugated
                             ? Index{DIAGONAL_CONJUGATE}
                             : stored.diagonal;
  switch (matrix.form().structure) {
    case Structure::symmetric: return {sum(false), sum(false), diagonal};
    case Structure::hermitian: return {sum(stored.transposed), sum(!stored.transposed), diagonal};
    default:
      return stored.transposed ? ProductTerms{SUM_NONE, sum(false), diagonal}
                               : ProductTerms{sum(false), SUM_NONE, diagonal};
  }
}

}  // namespace headrace::ops
