#include <algorithm>

#include "core/fail.hpp"
#include "headrace/level2.hpp"
#include "headrace/shard.hpp"
#include "ops/operands.hpp"
#include "problems/backend.hpp"

namespace headrace {
namespace {

using namespace detail;

/// A band may leave a rectangle's last rows or columns empty.
Shape without_empty_edges(Shape shape) {
  if (shape.below < 0 || shape.above < 0) return shape;
  shape.rows = shape.columns == 0 ? 0 : std::min(shape.rows, shape.columns + shape.below);
  shape.columns = shape.rows == 0 ? 0 : std::min(shape.columns, shape.rows + shape.above);
  return shape;
}

/// The checked operands of a call that overwrites x, in a form that a solve and a product share.
Solve in_place(std::string_view operation, const Queue& queue, const Matrix& a, const View& x) {
  const Type type = a.elements().type();
  ops::Operands operands{operation, queue, type};
  const VectorOperand vector = operands.output("x", x, a.rows());
  const ops::StoredMatrix stored = operands.input("a", a);
  return {.type = type,
          .shape = stored.off_diagonal,
          .terms = ops::product_terms(a, stored),
          .a = stored.address,
          .x = vector,
          .members = a.rows() == 0 ? 0 : operands.members()};
}

void require_triangular(std::string_view operation, const Matrix& a) {
  if (a.form().structure != Structure::triangular) {
    reject(operation, "a must be triangular() to work on x in place");
  }
}

void require_structure(const Matrix& a) {
  if (a.form().structure == Structure::unstated) {
    reject("matvec", "a is one triangle: wrap it in triangular(), symmetric() or hermitian()");
  }
}

VectorOperand from_element(VectorOperand vector, Index first, Type matrix_type) {
  vector.address.offset +=
      first * vector.step * size_of(vector.narrow ? matrix_type : compute_type(matrix_type));
  return vector;
}

Product only_scaling(Product whole) {
  whole.terms = {SUM_PLAIN, SUM_NONE, DIAGONAL_NONE};
  whole.alpha = {};
  return whole;
}

/// The product of a block that has no element of the diagonal, over all of y.
Product beside_diagonal(Product whole, const ops::Block& block) {
  if (block.is_empty()) return only_scaling(whole);
  whole.shape = block.stored.shape;
  whole.a = block.stored.address;
  whole.terms.diagonal = DIAGONAL_NONE;
  whole.is_block = true;
  whole.row_shift = block.row;
  whole.column_shift = block.column;
  return whole;
}

/// The product of a block as a matrix of its own, added to its part of y.
Product added_on_its_own(Product whole, const ops::Block& block) {
  const bool by_rows = whole.sums_rows();
  whole.shape = block.stored.off_diagonal;
  whole.a = block.stored.address;
  whole.outputs = by_rows ? whole.shape.rows : whole.shape.columns;
  whole.x = from_element(whole.x, by_rows ? block.column : block.row, whole.type);
  whole.y = from_element(whole.y, by_rows ? block.row : block.column, whole.type);
  whole.beta = {.value = 1};
  // The other schedules take packed columns to follow each other with no gap.
  whole.is_block = whole.shape.curve != 0;
  return whole;
}

}  // namespace

void matvec(Queue& queue, const Scalar& alpha, const Shard& a, const View& x, const Scalar& beta,
            const View& y) {
  require_structure(a.impl());
  const Type type = a.elements().type();
  ops::Operands operands{"matvec", queue, type};
  const VectorOperand output = operands.output("y", y, a.rows());
  const ops::ColumnBlocks blocks = operands.input("a", a);
  const Product whole{.type = type,
                      .shape = {},
                      .terms = ops::product_terms(a.impl(), blocks.all.stored),
                      .outputs = a.rows(),
                      .a = {},
                      .x = operands.input("x", x, a.columns()),
                      .y = output,
                      .alpha = operands.scalar("alpha", alpha, compute_type(type)),
                      .beta = operands.scalar("beta", beta, compute_type(type)),
                      .members = operands.members()};
  if (whole.outputs == 0 || whole.members == 0) return;
  const bool is_general = whole.terms.diagonal == DIAGONAL_NONE;
  const ops::Block& beside = blocks.above.is_empty() ? blocks.below : blocks.above;
  const ops::Block& main = is_general ? blocks.all : blocks.square;
  if (!main.is_empty()) queue.impl().prepare(added_on_its_own(whole, main));
  queue.impl().run(is_general ? only_scaling(whole) : beside_diagonal(whole, beside));
  if (!main.is_empty()) queue.impl().run(added_on_its_own(whole, main));
}

void matvec(Queue& queue, const Scalar& alpha, const Matrix& a, const View& x, const Scalar& beta,
            const View& y) {
  require_structure(a);
  const Type type = a.elements().type();
  ops::Operands operands{"matvec", queue, type};
  const VectorOperand output = operands.output("y", y, a.rows());
  const ops::StoredMatrix stored = operands.input("a", a);
  Product product{.type = type,
                  .shape = without_empty_edges(stored.off_diagonal),
                  .terms = ops::product_terms(a, stored),
                  .outputs = a.rows(),
                  .a = stored.address,
                  .x = operands.input("x", x, a.columns()),
                  .y = output,
                  .alpha = operands.scalar("alpha", alpha, compute_type(type)),
                  .beta = operands.scalar("beta", beta, compute_type(type)),
                  .members = operands.members(),
                  .in_place = false};
  if (a.columns() == 0) product.alpha = {};
  if (product.outputs > 0 && product.members > 0) queue.impl().run(product);
}

void matvec(Queue& queue, const Matrix& a, const View& x) {
  require_triangular("matvec", a);
  const Solve call = in_place("matvec", queue, a, x);
  if (call.members == 0) return;
  queue.impl().run(Product{.type = call.type,
                           .shape = call.shape,
                           .terms = call.terms,
                           .outputs = a.rows(),
                           .a = call.a,
                           .x = call.x,
                           .y = call.x,
                           .alpha = {.value = 1},
                           .beta = {.value = 0},
                           .members = call.members,
                           .in_place = true});
}

void solve(Queue& queue, const Matrix& a, const View& x) {
  require_triangular("solve", a);
  ops::require_compute_type("solve", a.elements().type());
  const Solve call = in_place("solve", queue, a, x);
  if (call.members > 0) queue.impl().run(call);
}

}  // namespace headrace
