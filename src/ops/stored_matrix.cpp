#include "ops/stored_matrix.hpp"

#include <algorithm>

namespace headrace::ops {

using namespace detail;

namespace {

Index diagonal_rule(const MatrixForm& form) {
  if (form.structure == Structure::general) return DIAGONAL_NONE;
  if (form.structure == Structure::hermitian) return DIAGONAL_REAL;
  return form.diagonal == unit ? DIAGONAL_UNIT : DIAGONAL_STORED;
}

}  // namespace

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
