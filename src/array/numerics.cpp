// Weighted means, covariances, differences, integrals and interpolation, in NumPy's arithmetic.

#include "headrace/numerics.hpp"

#include <numbers>

#include "array/checks.hpp"
#include "array/formula_types.hpp"
#include "array/promotion.hpp"
#include "array/sorting.hpp"
#include "core/extents.hpp"
#include "core/fail.hpp"

namespace headrace {

using namespace array;

namespace {

/// A vector, as an array of `rank` axes that runs along one of them.
Tensor laid_along(const Tensor& vector, int axis, int rank) {
  Extents shape{vector.size()};
  while (shape.rank() < rank - axis) shape = shape.with(1, 1);
  return vector.reshape(shape);
}

Tensor in_widest_real(std::string_view operation, const Tensor& x) {
  refuse_complex(operation, x);
  return in_type(x, widest_real(x.device()));
}

}  // namespace

Average average(const Tensor& x, const Tensor& weights, const Along& along) {
  const bool is_vector = weights.shape() != x.shape();
  const int axis = is_vector && along.axis && along.axis->rank() == 1
                       ? axis_in("average", (*along.axis)[0], x.rank())
                       : -1;
  if (is_vector && (axis < 0 || weights.shape() != Extents{x.shape()[axis]}))
    detail::reject("average", "weights of shape {} fit neither the shape {} nor one axis of it",
                   detail::to_string(weights.shape()), detail::to_string(x.shape()));
  const Type least = is_floating(x.type()) ? x.type() : widest_real(x.device());
  const Type type = result_type(least, weights.type());
  const Along folded{along.axis, along.keepdims};
  const auto spread = [&] {
    return in_type(is_vector ? laid_along(weights, axis, x.rank()) : weights, type)
        .broadcast_to(x.shape());
  };
  const Tensor weight = as_one_call([&] { return sum(spread(), folded); });
  return {as_one_call([&] { return sum(in_type(x, type) * spread(), folded) / weight; }), weight};
}

Tensor cov(const Tensor& x, double correction) {
  if (x.rank() != 2)
    detail::reject("cov", "the array has shape {}, not two axes", detail::to_string(x.shape()));
  return as_one_call([&] {
    const Tensor wide = in_widest_real("cov", x);
    const Tensor deviations = wide - mean(wide, {.axis = 1, .keepdims = true});
    const double freedom = std::max(static_cast<double>(x.shape()[1]) - correction, 0.0);
    return matmul(deviations, deviations.transposed()) * (1 / freedom);
  });
}

Tensor corrcoef(const Tensor& x) {
  return as_one_call([&] {
    const Tensor moments = cov(x);
    const Tensor spreads = sqrt(diagonal(moments));
    return clip(moments / expand_dims(spreads, {1}) / spreads, -1, 1);
  });
}

Tensor gradient(const Tensor& x, int axis, double spacing) {
  refuse_complex("gradient", x);
  axis = axis_in("gradient", axis, x.rank());
  const Index length = x.shape()[axis];
  if (length < 2) detail::reject("gradient", "axis {} has under two elements", axis);
  return as_one_call([&] {
    const Tensor real = in_type(x, floating_type("gradient", x));
    const auto slopes = [&](Index first, Index count, Index distance) {
      return (real.slice(first + distance, count, 1, axis) - real.slice(first, count, 1, axis)) /
             (static_cast<double>(distance) * spacing);
    };
    return concat({slopes(0, 1, 1), slopes(0, length - 2, 2), slopes(length - 2, 1, 1)}, axis);
  });
}

Tensor trapezoid(const Tensor& y, const Operand& steps, int axis) {
  refuse_complex("trapezoid", y);
  axis = axis_in("trapezoid", axis, y.rank());
  const Index count = std::max<Index>(y.shape()[axis] - 1, 0);
  return as_one_call([&] {
    const Tensor sums =
        y.slice(y.shape()[axis] - count, count, 1, axis) + y.slice(0, count, 1, axis);
    const bool is_vector = steps.tensor() && steps.tensor()->rank() == 1;
    const Tensor areas =
        is_vector ? laid_along(*steps.tensor(), axis, y.rank()) * sums : multiply(steps, sums);
    return sum(areas / 2.0, {.axis = axis - y.rank()});
  });
}

Tensor interp(const Tensor& x, const Tensor& xp, const Tensor& fp, std::optional<double> left,
              std::optional<double> right) {
  const Index count = xp.size();
  if (xp.rank() != 1 || fp.shape() != xp.shape() || count < 2)
    detail::reject("interp", "xp and fp have shapes {} and {}, but must be two or more points",
                   detail::to_string(xp.shape()), detail::to_string(fp.shape()));
  return as_one_call([&] {
    const Tensor at = in_widest_real("interp", x).reshape({x.size()});
    const Tensor knots = in_widest_real("interp", xp);
    const Tensor values = in_widest_real("interp", fp);
    const Tensor place = searchsorted(knots.slice(1, count - 2), at, Side::right);
    const Tensor x0 = at_places(knots, place);
    const Tensor y0 = at_places(values, place);
    const Tensor x1 = at_places(knots, place + 1);
    const Tensor y1 = at_places(values, place + 1);
    const Tensor slope = (y1 - y0) / (x1 - x0);
    // From an infinite end the line is NaN.
    Tensor line = slope * (at - x0) + y0;
    line = where(isnan(line), slope * (at - x1) + y1, line);
    line = where((at == x0) | (isnan(line) & (y0 == y1)), y0, line);
    line = where(at == x1, y1, line);
    line = where(at < x0, left ? Operand{*left} : y0, line);
    line = where(at > x1, right ? Operand{*right} : y1, line);
    return narrowed(where(isnan(at), at, line).reshape(x.shape()), line.type());
  });
}

Tensor sinc(const Tensor& x) {
  refuse_complex("sinc", x);
  return as_one_call([&] {
    const Tensor angle = x * std::numbers::pi;
    return where(angle == 0, 1, sin(angle) / angle);
  });
}

Tensor bits_as(const Tensor& x, Type type) {
  Extents shape = x.shape();
  if (size_of(type) != size_of(x.type())) {
    const Index bytes = x.rank() > 0 ? shape[x.rank() - 1] * size_of(x.type()) : 0;
    if (x.rank() == 0 || bytes % size_of(type) != 0)
      detail::reject("bits_as",
                     "the last axis of {} elements of shape {} holds no whole count of {}",
                     name_of(x.type()), detail::to_string(shape), name_of(type));
    shape[x.rank() - 1] = bytes / size_of(type);
  }
  const View bits = runtime::copy_of(x.look(), x.type(), x.device());
  return Tensor{View{bits.memory(), type, 0, shape, contiguous_layout(shape)->strides}}
      .broadcast_to(shape);
}

Tensor kron(const Tensor& a, const Tensor& b) {
  const int rank = std::max(a.rank(), b.rank());
  if (2 * rank > max_rank)
    detail::fail(Error::Kind::unsupported, "kron: an array has over {} axes", max_rank / 2);
  Extents of_a;
  Extents of_b;
  Extents shape;
  for (int back = 1; back <= rank; ++back) {
    const Index outer = back <= a.rank() ? a.shape()[a.rank() - back] : 1;
    const Index inner = back <= b.rank() ? b.shape()[b.rank() - back] : 1;
    of_a = of_a.with(0, 1).with(0, outer);
    of_b = of_b.with(0, inner).with(0, 1);
    shape = shape.with(0, outer * inner);
  }
  return as_one_call([&] { return (a.reshape(of_a) * b.reshape(of_b)).reshape(shape); });
}

}  // namespace headrace
