#include "ops/matrix.hpp"

#include "core/extents.hpp"
#include "core/fail.hpp"
#include "core/index_math.hpp"

namespace headrace {
namespace {

Matrix with_structure(const Matrix& stored, detail::Structure structure) {
  detail::MatrixForm form = stored.form();
  form.structure = structure;
  return {stored.elements(), form};
}

}  // namespace

Matrix packed(const View& elements, Index n, Triangle triangle, Layout layout) {
  if (n < 0) detail::reject("packed", "n = {} is negative", n);
  const detail::Checked twice_needed = (detail::Checked{n} + 1) * n;
  if (twice_needed.overflowed) detail::reject("packed", "n = {} overflows a 64-bit size", n);
  const Index needed = twice_needed.value / 2;
  if (elements.rank() != 1 || elements.size() < needed) {
    detail::reject("packed", "elements has shape {}, but n = {} needs [{}]",
                   detail::to_string(elements.shape()), n, needed);
  }
  if (!elements.is_contiguous()) {
    detail::reject("packed", "elements has stride {}, but must be contiguous",
                   elements.strides()[0]);
  }
  return {elements.slice(0, needed),
          {.rows = n, .columns = n, .triangle = triangle, .layout = layout}};
}

Matrix symmetric(const Matrix& stored) {
  return with_structure(stored, detail::Structure::symmetric);
}

Matrix hermitian(const Matrix& stored) {
  return with_structure(stored, detail::Structure::hermitian);
}

detail::Shape ops::off_diagonal_shape(const detail::MatrixForm& form) {
  const Index n = form.rows;
  // The rows of one triangle are the columns of the other.
  const bool is_upper = (form.triangle == upper) == (form.layout == column_major);
  if (is_upper) return {.rows = n, .columns = n, .below = -1, .above = n, .pitch = 1, .curve = 1};
  return {.rows = n, .columns = n, .below = n, .above = -1, .pitch = n - 1, .curve = -1};
}

}  // namespace headrace
