// Medians and quantiles: a selection of a few ranks, and NumPy's formulas between those.

#include <cmath>

#include "array/checks.hpp"
#include "array/formula_types.hpp"
#include "array/promotion.hpp"
#include "array/sorting.hpp"
#include "core/fail.hpp"

namespace headrace {

using namespace array;

namespace {

/// An array with some of its axes made into one, the last.
struct FoldedLines {
  FoldedLines(std::string_view operation, const Tensor& x, const std::optional<Extents>& axes,
              bool keepdims)
      : lines{x} {
    require_computable(operation, x.type(), x.device());
    const unsigned folded = axis_set(operation, axes, x.rank());
    Extents order;
    Extents kept;
    for (int axis = 0; axis < x.rank(); ++axis) {
      const bool is_folded = (folded >> axis & 1) != 0;
      order = order.with(is_folded ? order.rank() : kept.rank(), axis);
      if (is_folded) length *= x.shape()[axis];
      if (!is_folded) kept = kept.with(kept.rank(), x.shape()[axis]);
      if (!is_folded || keepdims) shape = shape.with(shape.rank(), is_folded ? 1 : x.shape()[axis]);
    }
    lines = x.permute(order).reshape(kept.with(kept.rank(), length));
  }

  Tensor lines;
  Index length = 1;
  Extents shape;  // of a result
};

/// Where a quantile lies: `weight` of the way from one rank to the next.
struct Between {
  Index low;
  Index high;
  double weight;
};

bool picks_element(QuantileMethod method) {
  using enum QuantileMethod;
  return method == lower_element || method == higher_element || method == nearest_element ||
         method == inverted_cdf || method == closest_observation;
}

/// Hyndman and Fan's definitions, rounded as NumPy rounds them.
double rank_of_quantile(double q, double n, QuantileMethod method) {
  const auto plotted = [&](double alpha, double beta) {
    return n * q + (alpha + q * (1 - alpha - beta)) - 1;
  };
  const double even = (n - 1) * q;
  const double counted = n * q - 1;
  using enum QuantileMethod;
  switch (method) {
    case lower_element: return std::floor(even);
    case higher_element: return std::ceil(even);
    case nearest_element: return std::nearbyint(even);
    case midpoint: return (std::floor(even) + std::ceil(even)) / 2;
    case inverted_cdf: return std::ceil(counted);
    case averaged_inverted_cdf:
      return counted == std::floor(counted) ? counted + 0.5 : std::ceil(counted);
    case closest_observation: return std::nearbyint(n * q) - 1;
    case interpolated_inverted_cdf: return plotted(0, 1);
    case hazen: return plotted(0.5, 0.5);
    case weibull: return plotted(0, 0);
    case median_unbiased: return plotted(1 / 3.0, 1 / 3.0);
    case normal_unbiased: return plotted(3 / 8.0, 3 / 8.0);
    default: return even;
  }
}

void require_share(std::string_view operation, double q) {
  if (std::isnan(q) || q < 0 || q > 1) detail::reject(operation, "q = {} is not from 0 to 1", q);
}

Between place_of_quantile(double q, Index length, QuantileMethod method) {
  require_share("quantile", q);
  const auto n = static_cast<double>(std::max<Index>(length, 1));
  const double rank = std::clamp(rank_of_quantile(q, n, method), 0.0, n - 1);
  return {static_cast<Index>(rank), static_cast<Index>(std::ceil(rank)), rank - std::floor(rank)};
}

/// The values of these ranks and then, as it shows whether there is a NaN, the last.
Tensor ranks_and_last(const FoldedLines& x, std::vector<Index> ranks) {
  if (is_floating(x.lines.type())) ranks.push_back(x.length - 1);
  return values_of_ranks(x.lines, ranks);
}

Tensor unless_nan(const Tensor& result, const Tensor& picked) {
  if (!is_floating(picked.type())) return result;
  const int axis = picked.rank() - 1;
  const Tensor last = picked.slice(picked.shape()[axis] - 1, 1, 1, axis);
  return where(isnan(last), astype(last, result.type()), result);
}

/// With no axes it is a scalar, as a reduction's result is.
Tensor in_shape(const Tensor& result, const Extents& shape) {
  const Tensor shaped = result.reshape(shape);
  return shape.rank() == 0 ? where(true, shaped, shaped) : shaped;
}

/// Each half of the way starts from its own end, so that both ends are exact.
Tensor between(const Tensor& low, const Tensor& high, const Operand& weight, const Operand& rest,
               const Operand& is_upper) {
  const Tensor step = high - low;
  return where(high == low, low, where(is_upper, high - step * rest, low + step * weight));
}

/// The two elements that a linear quantile of each line's numbers lies between.
struct Neighbours {
  Tensor low;
  Tensor high;
  Tensor weight;
};

/// A sort puts the NaNs last, so a line of only those gives NaN. It needs a Recording.
Neighbours neighbours_among_numbers(const Tensor& lines, double q) {
  const Tensor sorted = sort(lines);
  const Tensor count = count_nonzero(!isnan(sorted), {.axis = -1, .keepdims = true});
  const Tensor last = maximum(count - 1, 0);
  const Tensor rank = astype(last, widest_real(lines.device())) * q;
  const auto element = [&](const Tensor& whole) {
    return at_places(sorted, minimum(astype(whole, Type::i64), last));
  };
  return {element(floor(rank)), element(ceil(rank)), astype(rank - floor(rank), lines.type())};
}

/// With q along the last axis. One that `is_weak` leaves reals their type.
Tensor quantiles(const FoldedLines& x, std::span<const double> q, QuantileMethod method,
                 bool is_weak) {
  const Type own = x.lines.type();
  const Device device = x.lines.device();
  refuse_complex("quantile", x.lines);
  const Type type = is_weak && is_floating(own) ? own : widest_real(device);
  const int axis = x.lines.rank() - 1;
  const Index count = std::ssize(q);
  std::vector<Index> ranks(picks_element(method) ? count : 2 * count);
  std::vector<double> weights;
  for (Index k = 0; k < count; ++k) {
    const Between place = place_of_quantile(q[k], x.length, method);
    ranks[k] = place.low;
    if (!picks_element(method)) ranks[count + k] = place.high;
    weights.push_back(place.weight);
  }
  if (x.length == 0)
    return full(x.lines.shape().without(axis).with(axis, count), NAN, {type, device});

  const Tensor picked = ranks_and_last(x, ranks);
  if (picks_element(method)) return unless_nan(picked.slice(0, count, 1, axis), picked);
  const Tensor low = astype(picked.slice(0, count, 1, axis), type);
  const Tensor high = astype(picked.slice(count, count, 1, axis), type);
  if (count == 1)
    return unless_nan(between(low, high, weights[0], 1 - weights[0], weights[0] >= 0.5), picked);
  const Tensor weight = to_device(astype(asarray(weights, Device::open("cpu")), type), device);
  return unless_nan(between(low, high, weight, 1 - weight, weight >= 0.5), picked);
}

}  // namespace

Tensor median(const Tensor& x, const Along& along) {
  const FoldedLines folded{"median", x, along.axis, along.keepdims};
  if (folded.length == 0) return mean(x, along);
  std::vector<Index> ranks{(folded.length - 1) / 2};
  if (folded.length % 2 == 0) ranks.push_back(folded.length / 2);
  const Tensor picked = ranks_and_last(folded, ranks);
  const Tensor middle = picked.slice(0, std::ssize(ranks), 1, picked.rank() - 1);
  Recording recording;
  return recording.finish(
      in_shape(unless_nan(mean(middle, {.axis = -1, .keepdims = true, .type = along.type}), picked),
               folded.shape));
}

Tensor nanmedian(const Tensor& x, const Along& along) {
  refuse_complex("nanmedian", x);
  if (!is_floating(x.type()) || x.size() == 0) return median(x, along);
  const FoldedLines folded{"nanmedian", x, along.axis, along.keepdims};
  Recording recording;
  const auto [low, high, weight] = neighbours_among_numbers(folded.lines, 0.5);
  const Tensor middle = mean(concat({low, high}, -1), {.axis = -1, .keepdims = true});
  return recording.finish(in_shape(where(weight == 0, low, middle), folded.shape));
}

Tensor nanquantile(const Tensor& x, double q, const Along& along) {
  refuse_complex("nanquantile", x);
  if (!is_floating(x.type()) || x.size() == 0) return quantile(x, q, {along.axis, along.keepdims});
  require_share("nanquantile", q);
  const FoldedLines folded{"nanquantile", x, along.axis, along.keepdims};
  Recording recording;
  const auto [low, high, weight] = neighbours_among_numbers(folded.lines, q);
  return recording.finish(
      in_shape(between(low, high, weight, 1 - weight, weight >= 0.5), folded.shape));
}

Tensor quantile(const Tensor& x, double q, const QuantileOptions& options) {
  const FoldedLines folded{"quantile", x, options.axis, options.keepdims};
  return in_shape(quantiles(folded, {&q, 1}, options.method, true), folded.shape);
}

Tensor quantile(const Tensor& x, std::span<const double> q, const QuantileOptions& options) {
  const FoldedLines folded{"quantile", x, options.axis, options.keepdims};
  return moveaxis(quantiles(folded, q, options.method, false), {-1}, {0})
      .reshape(folded.shape.with(0, std::ssize(q)));
}

}  // namespace headrace
