#include "core/backend.hpp"
#include "core/fail.hpp"
#include "headrace/level2.hpp"
#include "ops/matrix.hpp"
#include "ops/operands.hpp"

namespace headrace {
namespace {

using namespace detail;

/// With S the stored triangle: symmetric A = S + S' + D, and Hermitian A = S + conj(S') + re(D).
/// Row-major memory holds the transpose, which for a Hermitian matrix is the conjugate.
ProductTerms mirrored_terms(const MatrixForm& form) {
  if (form.structure == Structure::symmetric) return {SUM_PLAIN, SUM_PLAIN, DIAGONAL_STORED};
  if (form.layout == column_major) return {SUM_PLAIN, SUM_CONJUGATE, DIAGONAL_REAL};
  return {SUM_CONJUGATE, SUM_PLAIN, DIAGONAL_REAL};
}

}  // namespace

void matvec(Queue& queue, const Scalar& alpha, const Matrix& a, const View& x, const Scalar& beta,
            const View& y) {
  if (a.form().structure == Structure::unstated) {
    reject("matvec", "a is one packed triangle: wrap it in symmetric() or hermitian()");
  }
  const ops::Operands operands{"matvec", queue, a.elements().type()};
  const Product product{.type = a.elements().type(),
                        .shape = ops::off_diagonal_shape(a.form()),
                        .terms = mirrored_terms(a.form()),
                        .outputs = a.rows(),
                        .a = operands.elements("a", a.elements()),
                        .x = operands.input("x", x, a.columns()),
                        .y = operands.output("y", y, a.rows()),
                        .alpha = operands.scalar("alpha", alpha),
                        .beta = operands.scalar("beta", beta)};
  operands.require_apart("y", y, "a", a.elements());
  operands.require_apart("y", y, "x", x);
  if (alpha.on_device()) operands.require_apart("y", y, "alpha", *alpha.on_device());
  if (beta.on_device()) operands.require_apart("y", y, "beta", *beta.on_device());
  if (product.outputs > 0) queue.impl().run(product);
}

}  // namespace headrace
