#include "headrace/matrix.hpp"

#include <algorithm>
#include <utility>

#include "core/extents.hpp"
#include "core/fail.hpp"
#include "core/index_math.hpp"
#include "ops/level2/matrix_form.hpp"

namespace headrace {
namespace {

using namespace detail;

/// Whether the view has a batch axis in front of the `rank` axes of one matrix.
bool is_batch(std::string_view operation, const View& elements, int rank) {
  const bool batched = elements.rank() == rank + 1;
  if (!batched && (elements.rank() != rank || elements.memory().indirect)) {
    reject(operation, "elements has shape {}, but needs {} axes, or {} for a batch",
           to_string(elements.shape()), rank, rank + 1);
  }
  return batched;
}

/// The stride of axis `outer`, if the elements of axis `inner` are adjacent and runs of `length` of
/// them do not overlap; else 0.
Index leading_dimension(const View& elements, int outer, int inner, Index length) {
  if (elements.size() == 0) return 1;
  if (length > 1 && elements.strides()[inner] != 1) return 0;
  if (elements.shape()[outer] == 1) return length;
  return elements.strides()[outer] >= length ? elements.strides()[outer] : 0;
}

Matrix with_structure(std::string_view operation, Matrix stored, Structure structure) {
  if (stored.form().structure == Structure::general) {
    reject(operation, "stored names no triangle: give upper or lower with its storage");
  }
  stored.form().structure = structure;
  stored.form().diagonal = non_unit;
  return stored;
}

}  // namespace

void ops::require_size(std::string_view operation, std::string_view name, Index value) {
  if (value < 0) reject(operation, "{} = {} is negative", name, value);
}

Matrix ops::as_triangle(Matrix matrix, Triangle triangle) {
  MatrixForm& form = matrix.form();
  form.structure = Structure::unstated;
  form.triangle = triangle;
  (triangle == upper ? form.below : form.above) = 0;
  return matrix;
}

Index ops::triangle_size(std::string_view operation, Index n) {
  require_size(operation, "n", n);
  const Checked twice = (Checked{n} + 1) * n;
  if (twice.overflowed) reject(operation, "n = {} overflows a 64-bit size", n);
  return twice.value / 2;
}

Matrix ops::packed_matrix(std::string_view operation, View elements, Index n, Triangle triangle,
                          Layout layout, Index size) {
  const bool batched = is_batch(operation, elements, 1);
  const int axis = elements.rank() - 1;
  if (elements.shape()[axis] < size) {
    reject(operation, "elements has shape {}, but n = {} needs [{}]", to_string(elements.shape()),
           n, size);
  }
  if (size > 1 && elements.strides()[axis] != 1) {
    reject(operation, "elements has stride {}, but must be contiguous", elements.strides()[axis]);
  }
  return as_triangle({std::move(elements),
                      {.storage = Storage::packed,
                       .layout = layout,
                       .batched = batched,
                       .rows = n,
                       .columns = n,
                       .below = n,
                       .above = n}},
                     triangle);
}

Matrix ops::band_matrix(std::string_view operation, View elements, MatrixForm form, Index runs) {
  require_size(operation, "rows", form.rows);
  require_size(operation, "columns", form.columns);
  require_size(operation, "below", form.below);
  require_size(operation, "above", form.above);
  // The memory does not bound a band's long side, so the sums that locate its edges could overflow.
  if (((Checked{form.rows} + form.columns + form.below + form.above) * 4).overflowed) {
    reject(operation, "rows = {}, columns = {}, below = {} and above = {} overflow a 64-bit size",
           form.rows, form.columns, form.below, form.above);
  }
  form.storage = Storage::band;
  form.batched = is_batch(operation, elements, 2);
  const int outer = form.batched ? 1 : 0;
  const Index width = form.below + form.above + 1;
  if (elements.shape()[outer] < runs || elements.shape()[outer + 1] < width) {
    reject(operation, "elements has shape {}, but the band needs [{}, {}]",
           to_string(elements.shape()), runs, width);
  }
  form.leading = leading_dimension(elements, outer, outer + 1, width);
  if (form.leading == 0) {
    reject(operation, "elements has strides {}, but needs [at least {}, 1]",
           to_string(elements.strides()), width);
  }
  return {std::move(elements), form};
}

Matrix full(View elements) {
  const bool batched = is_batch("full", elements, 2);
  const int row_axis = batched ? 1 : 0;
  const int column_axis = row_axis + 1;
  const Index rows = elements.shape()[row_axis];
  const Index columns = elements.shape()[column_axis];
  const Index by_columns = leading_dimension(elements, column_axis, row_axis, rows);
  const Index by_rows = leading_dimension(elements, row_axis, column_axis, columns);
  if (by_columns == 0 && by_rows == 0) {
    reject("full",
           "elements has shape {} and strides {}: one stride must be 1, and the other at least "
           "that axis's extent",
           to_string(elements.shape()), to_string(elements.strides()));
  }
  // A single row or column may fit both layouts. The one with the longer runs is faster.
  const bool is_column_major = by_rows == 0 || (by_columns != 0 && rows >= columns);
  return {std::move(elements),
          {.layout = is_column_major ? column_major : row_major,
           .batched = batched,
           .rows = rows,
           .columns = columns,
           .below = rows,
           .above = columns,
           .leading = is_column_major ? by_columns : by_rows}};
}

Matrix full(View elements, Triangle triangle) {
  Matrix matrix = full(std::move(elements));
  if (matrix.rows() != matrix.columns()) {
    reject("full", "elements has shape {}, but a triangle needs a square",
           to_string(matrix.elements().shape()));
  }
  return ops::as_triangle(std::move(matrix), triangle);
}

Matrix packed(View elements, Index n, Triangle triangle, Layout layout) {
  return ops::packed_matrix("packed", std::move(elements), n, triangle, layout,
                            ops::triangle_size("packed", n));
}

Matrix band(View elements, Index rows, Index columns, Index below, Index above, Layout layout) {
  return ops::band_matrix(
      "band", std::move(elements),
      {.layout = layout, .rows = rows, .columns = columns, .below = below, .above = above},
      layout == column_major ? columns : rows);
}

Matrix band(View elements, Index n, Index k, Triangle triangle, Layout layout) {
  ops::require_size("band", "n", n);
  ops::require_size("band", "k", k);
  return ops::as_triangle(
      band(std::move(elements), n, n, triangle == lower ? k : 0, triangle == upper ? k : 0, layout),
      triangle);
}

Matrix symmetric(Matrix stored) {
  return with_structure("symmetric", std::move(stored), Structure::symmetric);
}

Matrix hermitian(Matrix stored) {
  return with_structure("hermitian", std::move(stored), Structure::hermitian);
}

Matrix triangular(Matrix stored, Diagonal diagonal) {
  Matrix matrix = with_structure("triangular", std::move(stored), Structure::triangular);
  matrix.form().diagonal = diagonal;
  return matrix;
}

// The same memory, read in the other layout, is the transpose.
Matrix transposed(Matrix a) {
  MatrixForm& form = a.form();
  std::swap(form.rows, form.columns);
  std::swap(form.below, form.above);
  form.layout = form.layout == column_major ? row_major : column_major;
  form.triangle = form.triangle == upper ? lower : upper;
  return a;
}

Matrix conjugated(Matrix a) {
  a.form().conjugated = !a.form().conjugated;
  return a;
}

Matrix adjoint(Matrix a) { return conjugated(transposed(std::move(a))); }

}  // namespace headrace
