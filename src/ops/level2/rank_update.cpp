#include <utility>

#include "core/fail.hpp"
#include "headrace/level2.hpp"
#include "ops/operands.hpp"
#include "problems/backend.hpp"

namespace headrace {
namespace {

using namespace detail;

constexpr std::string_view update_name = "rank_update";

/// `y` is null for the rank-1 update of a symmetric or Hermitian matrix.
void update(Queue& queue, const Scalar& alpha, const View& x, const View* y, bool conjugate_y,
            const Matrix& a) {
  const Structure structure = a.form().structure;
  const bool is_general = structure == Structure::general;
  const bool is_hermitian = structure == Structure::hermitian;
  if (a.form().storage == Storage::band)
    reject(update_name, "a is a band, which an update would leave");
  if (!is_general && !is_hermitian && structure != Structure::symmetric) {
    reject(update_name, "a is one triangle: wrap it in symmetric() or hermitian()");
  }
  if (is_general && !y) reject(update_name, "a is general, so the update needs both x and y");
  if (conjugate_y && !is_general) reject(update_name, "y is conjugated, but a is not general");
  const Type type = a.elements().type();
  ops::require_compute_type(update_name, type);

  ops::Operands operands{update_name, queue, type};
  const ops::StoredMatrix stored = operands.output("a", a);
  const bool real_alpha = is_hermitian && !y;
  const VectorOperand x_operand = operands.input("x", x, a.rows());
  Update problem{.type = type,
                 .shape = stored.shape,
                 .terms = {.rank = y && !is_general ? 2 : 1,
                           .hermitian = is_hermitian,
                           .conjugate_rows = stored.conjugated,
                           .conjugate_columns = (conjugate_y || is_hermitian) != stored.conjugated,
                           .conjugate_alpha = stored.conjugated,
                           .real_alpha = real_alpha},
                 .a = stored.address,
                 .x = x_operand,
                 .y = y ? operands.input("y", *y, a.columns()) : x_operand,
                 .alpha = operands.scalar("alpha", alpha, real_alpha ? real_type(type) : type),
                 .members = operands.members()};
  // The transpose of f(x) * g(y)' is g(y) * f(x)'.
  if (stored.transposed) {
    std::swap(problem.x, problem.y);
    std::swap(problem.terms.conjugate_rows, problem.terms.conjugate_columns);
  }
  if (problem.alpha.is_known_zero() || a.rows() == 0 || a.columns() == 0 || problem.members == 0)
    return;
  queue.impl().run(problem);
}

}  // namespace

void rank_update(Queue& queue, const Scalar& alpha, const View& x, const Matrix& a) {
  update(queue, alpha, x, nullptr, false, a);
}

void rank_update(Queue& queue, const Scalar& alpha, const View& x, const View& y, const Matrix& a) {
  update(queue, alpha, x, &y, false, a);
}

void rank_update(Queue& queue, const Scalar& alpha, const View& x, const ConjugatedVector& y,
                 const Matrix& a) {
  update(queue, alpha, x, &y.elements, true, a);
}

}  // namespace headrace
