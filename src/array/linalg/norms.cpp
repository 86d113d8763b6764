// Norms, and what follows from them or from singular values.

#include <cmath>

#include "array/checks.hpp"
#include "array/linalg/matrices.hpp"
#include "core/fail.hpp"

namespace headrace {

using namespace array;
using linalg::MatrixNorm;

namespace {

/// abs(x), in the type that it is summed in. It needs a Recording.
Tensor sizes_of(const Tensor& x, Type type) { return abs(in_type(x, compute_type(type))); }

/// The largest of some sizes, which is 0 if there are none.
Tensor largest_size(const Tensor& sizes, const Along& along) {
  return sizes.size() == 0 ? sum(sizes, along) : max(sizes, along);
}

/// Which singular values of x are above the tolerance.
Tensor are_significant(const Tensor& x, const Tensor& values, const std::optional<Operand>& rtol,
                       const std::optional<Operand>& tol) {
  const auto for_each_value = [&](const Operand& limit) {
    return expand_dims(
        limit.tensor() ? *limit.tensor() : full({}, limit, {values.type(), x.device()}), {-1});
  };
  if (tol) return values > for_each_value(*tol);
  const Index longer = std::max(x.shape()[x.rank() - 2], x.shape()[x.rank() - 1]);
  const Operand usual = static_cast<double>(longer) * finfo(values.type()).eps;
  return values > largest_size(values, {.axis = -1, .keepdims = true}) *
                      for_each_value(rtol.value_or(usual));
}

}  // namespace

Tensor linalg::vector_norm(const Tensor& x, const VectorNorm& options) {
  const Type type = floating_type("vector_norm", x);
  axis_set("vector_norm", options.axis, x.rank());
  const Along along{options.axis, options.keepdims};
  const double order = options.order;
  const auto norm = [&] {
    if (order == 2) {
      const Tensor wide = in_type(x, compute_type(type));
      return sqrt(
          sum(is_complex(type) ? square(real(wide)) + square(imag(wide)) : square(wide), along));
    }
    const Tensor sizes = sizes_of(x, type);
    if (std::isinf(order)) return order > 0 ? largest_size(sizes, along) : min(sizes, along);
    if (order == 0) return count_nonzero(sizes, along);
    return order == 1 ? sum(sizes, along) : pow(sum(pow(sizes, order), along), 1 / order);
  };
  Recording recording;
  Tensor result = narrowed(norm(), real_type(type));
  return recording.finish(std::move(result));
}

Tensor linalg::matrix_norm(const Tensor& x, MatrixNorm norm, bool keepdims) {
  using enum MatrixNorm;
  matrix_shape("matrix_norm", x);
  if (norm == frobenius) return vector_norm(x, {Extents{-2, -1}, keepdims});
  const Type type = floating_type("matrix_norm", x);
  const bool sums_columns = norm == largest_column_sum || norm == smallest_column_sum;
  const bool sums_rows = norm == largest_row_sum || norm == smallest_row_sum;
  const bool is_smallest =
      norm == smallest_column_sum || norm == smallest_row_sum || norm == smallest_singular_value;
  std::optional<Tensor> terms;
  if (!sums_columns && !sums_rows) terms = svdvals(with_compute_type(x, type));
  Recording recording;
  if (!terms) terms = sum(sizes_of(x, type), {.axis = sums_rows ? -1 : -2});
  const Along last{.axis = -1};
  Tensor result = norm == nuclear ? sum(*terms, last)
                  : is_smallest   ? min(*terms, last)
                                  : largest_size(*terms, last);
  terms.reset();
  result = narrowed(result, real_type(type));
  return recording.finish(keepdims ? expand_dims(result, {-2, -1}) : std::move(result));
}

Tensor linalg::pinv(const Tensor& x, const std::optional<Operand>& rtol) {
  matrix_shape("pinv", x);
  const Type type = floating_type("pinv", x);
  const auto [u, s, vh] = svd(with_compute_type(x, type), Factors::reduced);
  const auto adjoint_of = [&](const Tensor& a) {
    return (is_complex(type) ? conj(a) : a).transposed();
  };
  const Tensor scaled =
      adjoint_of(vh) * expand_dims(where(are_significant(x, s, rtol, {}), 1 / s, 0), {-2});
  return narrowed(matmul(scaled, adjoint_of(u)), type);
}

Tensor linalg::matrix_rank(const Tensor& x, const std::optional<Operand>& rtol,
                           const std::optional<Operand>& tol) {
  if (rtol && tol) detail::reject("matrix_rank", "give tol or rtol, not both");
  if (x.rank() < 2) return narrowed(any(x), Type::i64);
  const Tensor values = svdvals(with_compute_type(x, floating_type("matrix_rank", x)));
  return count_nonzero(are_significant(x, values, rtol, tol), {.axis = -1});
}

Tensor linalg::cond(const Tensor& x, MatrixNorm norm) {
  const MatrixShape shape = matrix_shape("cond", x);
  if (shape.rows == 0 || shape.columns == 0) throw LinAlgError{"cond: the matrix is empty"};
  const Type type = floating_type("cond", x);
  const Along matrix{Extents{-2, -1}, true};
  // A matrix that is not finite is taken as 0, which is singular.
  const Tensor finite = where(all(isfinite(x), matrix), with_compute_type(x, type), 0);
  const auto ratio = [&] {
    if (norm == MatrixNorm::largest_singular_value || norm == MatrixNorm::smallest_singular_value) {
      const Tensor values = svdvals(finite);
      const Tensor largest = values[{ellipsis, 0}];
      const Tensor smallest = values[{ellipsis, -1}];
      return norm == MatrixNorm::largest_singular_value ? largest / smallest : smallest / largest;
    }
    const Tensor inverse = inverse_or_nan("cond", finite);
    const Tensor exists = all(isfinite(inverse), matrix);
    return where(exists[{ellipsis, 0, 0}],
                 matrix_norm(finite, norm) * matrix_norm(where(exists, inverse, 0), norm), NAN);
  }();
  const Tensor number = where(isnan(ratio), HUGE_VAL, ratio);
  return narrowed(where(any(isnan(x), {matrix.axis}), NAN, number), real_type(type));
}

}  // namespace headrace
