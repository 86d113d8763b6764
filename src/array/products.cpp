// Products, as folds of element-wise products.

#include "array/checks.hpp"
#include "array/promotion.hpp"
#include "core/extents.hpp"
#include "core/fail.hpp"
#include "headrace/tensor_functions.hpp"

namespace headrace {

using namespace array;
using detail::reject;
using detail::to_string;

namespace {

/// The sum of a * b along some of the axes that they broadcast to. It needs a Recording.
Tensor sum_of_products(std::string_view operation, const Tensor& a, const Tensor& b,
                       const Extents& axes) {
  require_same_device(operation, a.device(), b.device());
  const Type type = common_type(std::array<Operand, 2>{a, b}, a.device());
  const Type wide = compute_type(type);
  // A number of the wider type brings the product to that type.
  const Tensor first = type == wide ? a : multiply(a, Operand{1.0, wide});
  Tensor total = sum(first * b, {.axis = axes, .type = wide});
  if (type == wide) return total;
  // Unlike a cast, `+` gives a scalar.
  return total.rank() == 0 ? +astype(total, type) : astype(total, type);
}

[[noreturn]] void refuse_shapes(std::string_view operation, const Tensor& a, const Tensor& b,
                                std::string_view cause) {
  reject(operation, "shapes {} and {} {}", to_string(a.shape()), to_string(b.shape()), cause);
}

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b) {
  if (a.rank() == 0 || b.rank() == 0)
    refuse_shapes("matmul", a, b, "must both have an axis: use * for a number");
  if (a.shape()[a.rank() - 1] != b.shape()[std::max(b.rank() - 2, 0)])
    refuse_shapes("matmul", a, b, "differ along the axes that are summed");
  if (a.rank() > 2 && b.rank() > 2)
    broadcast_shape("matmul", a.shape().without(a.rank() - 1).without(a.rank() - 2),
                    b.shape().without(b.rank() - 1).without(b.rank() - 2));
  Recording recording;
  if (b.rank() == 1) return recording.finish(sum_of_products("matmul", a, b, {-1}));
  return recording.finish(sum_of_products("matmul", expand_dims(a, {-1}),
                                          a.rank() == 1 ? b : expand_dims(b, {-3}), {-2}));
}

Tensor vecdot(const Tensor& a, const Tensor& b, int axis) {
  const Tensor first = moveaxis(a, {axis_in("vecdot", axis, a.rank())}, {-1});
  const Tensor second = moveaxis(b, {axis_in("vecdot", axis, b.rank())}, {-1});
  if (first.shape()[a.rank() - 1] != second.shape()[b.rank() - 1])
    refuse_shapes("vecdot", a, b, "differ along the axis that is summed");
  Recording recording;
  return recording.finish(
      sum_of_products("vecdot", is_complex(a.type()) ? conj(first) : first, second, {-1}));
}

Tensor tensordot(const Tensor& a, const Tensor& b, const Extents& axes_of_a,
                 const Extents& axes_of_b) {
  const int count = axes_of_a.rank();
  if (axes_of_b.rank() != count)
    reject("tensordot", "{} and {} are not as many axes", to_string(axes_of_a),
           to_string(axes_of_b));
  Extents summed = axes_of_a;
  for (int k = 0; k < count; ++k) {
    if (a.shape()[axis_in("tensordot", axes_of_a[k], a.rank())] !=
        b.shape()[axis_in("tensordot", axes_of_b[k], b.rank())])
      refuse_shapes("tensordot", a, b, "differ along the axes that are summed");
    summed[k] = k - count;
  }
  // Both get the axes [a's others, b's others, summed].
  Tensor first = moveaxis(a, axes_of_a, summed);
  const Tensor second = moveaxis(b, axes_of_b, summed);
  for (int k = count; k < b.rank(); ++k) first = expand_dims(first, {a.rank() - count});
  Recording recording;
  return recording.finish(sum_of_products("tensordot", first, second, summed));
}

}  // namespace headrace
