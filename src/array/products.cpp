// The products of two tensors. contraction.cpp chooses how they run.

#include "array/checks.hpp"
#include "array/contraction.hpp"
#include "core/extents.hpp"
#include "core/fail.hpp"
#include "headrace/tensor_functions.hpp"

namespace headrace {

using namespace array;
using detail::reject;
using detail::to_string;

namespace {

/// first, first + 1, ...
Extents labels_from(int first, int count) {
  Extents labels;
  for (int k = 0; k < count; ++k) labels = labels.with(k, first + k);
  return labels;
}

/// The result has the labels from 0 to before `rank`, and is contiguous.
Tensor contracted(std::string_view operation, const Labelled& a, const Labelled& b, int rank) {
  Recording recording;
  const Extents labels = labels_from(0, rank);
  const Tensor result = contract(operation, a, b, set_of(labels), true).arranged(labels);
  return recording.finish(result.is_contiguous() ? result : copy(result));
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
  const int rank = std::max(a.rank(), b.rank());
  const bool is_small = static_cast<double>(a.size()) * static_cast<double>(b.size()) <=
                        static_cast<double>(most_folded_products(a.device())) *
                            static_cast<double>(a.shape()[a.rank() - 1]);
  if (a.rank() == 1 || b.rank() == 1 || (is_small && rank < max_rank)) {
    Recording recording;
    if (b.rank() == 1) return recording.finish(sum_of_products("matmul", a, b, {-1}));
    return recording.finish(sum_of_products("matmul", expand_dims(a, {-1}),
                                            a.rank() == 1 ? b : expand_dims(b, {-3}), {-2}));
  }
  Extents of_a = labels_from(rank - a.rank(), a.rank());
  Extents of_b = labels_from(rank - b.rank(), b.rank());
  of_a[a.rank() - 1] = of_b[b.rank() - 2] = rank;
  return contracted("matmul", {a, of_a}, {b, of_b}, rank);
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
  const unsigned summed_in_a = axis_set("tensordot", axes_of_a, a.rank());
  const unsigned summed_in_b = axis_set("tensordot", axes_of_b, b.rank());
  const int rank = a.rank() + b.rank() - 2 * count;
  if (rank > max_rank)
    refuse_shapes("tensordot", a, b, fmt::format("would give over {} axes", max_rank));
  Extents of_a = a.shape();
  Extents of_b = b.shape();
  int next = 0;
  for (int axis = 0; axis < a.rank(); ++axis)
    of_a[axis] = (summed_in_a >> axis & 1) == 0 ? next++ : 0;
  for (int axis = 0; axis < b.rank(); ++axis)
    of_b[axis] = (summed_in_b >> axis & 1) == 0 ? next++ : 0;
  for (int k = 0; k < count; ++k) {
    const int in_a = axis_in("tensordot", axes_of_a[k], a.rank());
    const int in_b = axis_in("tensordot", axes_of_b[k], b.rank());
    if (a.shape()[in_a] != b.shape()[in_b])
      refuse_shapes("tensordot", a, b, "differ along the axes that are summed");
    of_a[in_a] = of_b[in_b] = next++;
  }
  return contracted("tensordot", {a, of_a}, {b, of_b}, rank);
}

}  // namespace headrace
