#include "core/fail.hpp"
#include "headrace/level2.hpp"
#include "ops/operands.hpp"
#include "problems/backend.hpp"

namespace headrace {

using namespace detail;

void convert(Queue& queue, const Matrix& source, const Matrix& target) {
  if (source.rows() != target.rows() || source.columns() != target.columns()) {
    reject("convert", "source is {} x {}, but target is {} x {}", source.rows(), source.columns(),
           target.rows(), target.columns());
  }
  ops::Operands operands{"convert", queue, source.elements().type()};
  const ops::StoredMatrix to = operands.output("target", target);
  const ops::StoredMatrix from = operands.input("source", source);
  if (target.rows() == 0 || target.columns() == 0 || operands.members() == 0) return;

  Shape written = to.diagonal == DIAGONAL_UNIT ? to.off_diagonal : to.shape;
  written.columns = smaller(written.columns, written.rows + larger(written.above, 0));
  const Structure structure = source.form().structure;
  const Index mirror = structure == Structure::symmetric   ? SUM_PLAIN
                       : structure == Structure::hermitian ? SUM_CONJUGATE
                                                           : SUM_NONE;
  queue.impl().run(Conversion{.type = source.elements().type(),
                              .source_shape = from.off_diagonal,
                              .target_shape = written,
                              .terms = {.transposed = from.transposed != to.transposed,
                                        .conjugate = from.conjugated != to.conjugated,
                                        .mirror = mirror,
                                        .diagonal = from.diagonal},
                              .source = from.address,
                              .target = to.address,
                              .members = operands.members()});
}

}  // namespace headrace
