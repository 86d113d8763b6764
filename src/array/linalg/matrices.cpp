#include "array/linalg/matrices.hpp"

#include <fmt/format.h>

#include "core/extents.hpp"

namespace headrace::array {

MatrixShape matrix_shape(std::string_view operation, const Tensor& x) {
  const int rows = x.rank() - 2;
  if (rows < 0) {
    throw LinAlgError{fmt::format("{}: a matrix needs two axes, but the array has shape {}",
                                  operation, detail::to_string(x.shape()))};
  }
  return {x.shape().without(rows + 1).without(rows), x.shape()[rows], x.shape()[rows + 1]};
}

MatrixShape square_shape(std::string_view operation, const Tensor& x) {
  const MatrixShape shape = matrix_shape(operation, x);
  if (shape.rows != shape.columns) {
    throw LinAlgError{fmt::format("{}: the last two axes must be square, but the shape is {}",
                                  operation, detail::to_string(x.shape()))};
  }
  return shape;
}

void refuse_member(std::string_view operation, std::string_view fault, const Extents& batch,
                   Index member) {
  if (batch.rank() == 0) throw LinAlgError{fmt::format("{}: {}", operation, fault)};
  Extents place = batch;
  for (int axis = batch.rank() - 1; axis >= 0; --axis) {
    place[axis] = member % batch[axis];
    member /= batch[axis];
  }
  throw LinAlgError{
      fmt::format("{}: {}, at {} of the batch", operation, fault, detail::to_string(place))};
}

}  // namespace headrace::array
