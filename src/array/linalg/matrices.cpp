#include "array/linalg/matrices.hpp"

#include <fmt/format.h>

#include "array/checks.hpp"
#include "array/promotion.hpp"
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

Type floating_type(std::string_view operation, std::span<const Operand> operands) {
  const Device device = operands.back().tensor()->device();
  std::optional<Type> type;
  for (const Operand& operand : operands) {
    const Tensor& x = *operand.tensor();
    require_same_device(operation, device, x.device());
    require_computable(operation, x.type(), device);
    const Type own = is_floating(x.type()) ? x.type() : widest_real(device);
    type = result_type(type.value_or(own), own);
  }
  return type.value_or(Type::f32);
}

Tensor widened(const Tensor& x, Type type) {
  if (x.type() == type) return x;
  return cast_into(x.device(), x, type, dense_layout_like(*x.layout()));
}

Tensor with_compute_type(const Tensor& x, Type type) {
  Recording recording;
  return recording.finish(widened(x, compute_type(type)));
}

Tensor narrowed(const Tensor& x, Type type) {
  const Tensor result = x.type() == type ? x : astype(x, type);
  return result.rank() == 0 && !result.is_scalar() ? +result : result;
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
