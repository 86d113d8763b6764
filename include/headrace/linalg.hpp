#pragma once

// The Array API's linear algebra. A tensor's last two axes are a matrix, and the others a batch.
// docs/linalg.md has the rules.

#include "headrace/error.hpp"
#include "headrace/matrix.hpp"
#include "headrace/tensor_functions.hpp"

namespace headrace {

/// A matrix is singular, or has not the shape or the values that a factorisation needs.
class HEADRACE_API LinAlgError : public Error {
 public:
  explicit LinAlgError(const std::string& message) : Error{Kind::invalid_argument, message} {}
};

namespace linalg {

// These are deferred and fused, like other functions of tensors.

// NOLINTBEGIN(misc-unused-using-decls)
using headrace::diagonal;
using headrace::matmul;
using headrace::matrix_transpose;
using headrace::tensordot;
using headrace::vecdot;
// NOLINTEND(misc-unused-using-decls)

/// Both have three elements along the axis.
HEADRACE_API Tensor cross(const Tensor& a, const Tensor& b, int axis = -1);

/// Of two vectors.
HEADRACE_API Tensor outer(const Tensor& a, const Tensor& b);
HEADRACE_API Tensor trace(const Tensor& x, Index offset = 0, std::optional<Type> type = {});

/// A negative power is one of inv(x).
HEADRACE_API Tensor matrix_power(const Tensor& x, Index power);

/// The product of two or more matrices, in the cheapest order. The ends may be vectors.
HEADRACE_API Tensor multi_dot(std::span<const Tensor> factors);

struct VectorNorm {
  std::optional<Extents> axis = {};  ///< by default all
  bool keepdims = false;
  double order = 2;  ///< 0 counts what is not 0, and an infinity gives the extreme size
};

/// sum(abs(x) ** order) ** (1 / order).
HEADRACE_API Tensor vector_norm(const Tensor& x, const VectorNorm& options = {});

/// NumPy's orders "fro", "nuc", 1, -1, 2, -2, inf and -inf. Those of singular values call svdvals.
enum class MatrixNorm : std::uint8_t {
  frobenius,
  nuclear,
  largest_column_sum,
  smallest_column_sum,
  largest_singular_value,
  smallest_singular_value,
  largest_row_sum,
  smallest_row_sum,
};

HEADRACE_API Tensor matrix_norm(const Tensor& x, MatrixNorm norm = MatrixNorm::frobenius,
                                bool keepdims = false);

// The rest call LAPACK on the host, at once and in double precision. Their results have the type
// and the device of the arguments. Integers become reals.

/// b is one vector if it has one axis, and otherwise matrices, whose batch broadcasts with a's.
HEADRACE_API Tensor solve(const Tensor& a, const Tensor& b);
HEADRACE_API Tensor inv(const Tensor& x);
HEADRACE_API Tensor det(const Tensor& x);

struct Slogdet {
  Tensor sign;
  Tensor logabsdet;
};

HEADRACE_API Slogdet slogdet(const Tensor& x);

/// L of x = L L', or U of x = U' U. Only that triangle of x is read.
HEADRACE_API Tensor cholesky(const Tensor& x, Triangle triangle = lower);

/// Of an m x n matrix, `reduced` keeps min(m, n) columns of Q or U, and that many rows of R or Vh.
enum class Factors : std::uint8_t { reduced, complete };

struct Qr {
  Tensor q;
  Tensor r;
};

HEADRACE_API Qr qr(const Tensor& x, Factors factors = Factors::reduced);

/// The reduced R alone.
HEADRACE_API Tensor qr_r(const Tensor& x);

struct Svd {
  Tensor u;
  Tensor s;  ///< from the largest
  Tensor vh;
};

HEADRACE_API Svd svd(const Tensor& x, Factors factors = Factors::complete);
HEADRACE_API Tensor svdvals(const Tensor& x);

struct Eigenpairs {
  Tensor eigenvalues;
  Tensor eigenvectors;  ///< as columns of length 1
};

/// Of the Hermitian matrix with this triangle of x. The values are real, from the smallest.
HEADRACE_API Eigenpairs eigh(const Tensor& x, Triangle triangle = lower);
HEADRACE_API Tensor eigvalsh(const Tensor& x, Triangle triangle = lower);

/// The results are complex, even if x is real.
HEADRACE_API Eigenpairs eig(const Tensor& x);
HEADRACE_API Tensor eigvals(const Tensor& x);

/// Singular values up to `rtol` times the largest count as 0. It broadcasts with the batch, and by
/// default is max(m, n) times the type's epsilon.
HEADRACE_API Tensor pinv(const Tensor& x, const std::optional<Operand>& rtol = {});

/// How many singular values are above `rtol`, as in pinv, or else above the absolute `tol`.
HEADRACE_API Tensor matrix_rank(const Tensor& x, const std::optional<Operand>& rtol = {},
                                const std::optional<Operand>& tol = {});

/// norm(x) * norm(inv(x)), which is infinite for a singular matrix.
HEADRACE_API Tensor cond(const Tensor& x, MatrixNorm norm = MatrixNorm::largest_singular_value);

struct LeastSquares {
  Tensor x;
  Tensor residuals;  ///< each column's sum of squares; empty unless a is tall and of full rank
  Index rank;
  Tensor singular_values;
};

/// The shortest x that minimises |a x - b|, for one matrix a, and a vector or a matrix b. By
/// default `rtol` is max(m, n) times the epsilon of f64.
HEADRACE_API LeastSquares lstsq(const Tensor& a, const Tensor& b, std::optional<double> rtol = {});

}  // namespace linalg
}  // namespace headrace
