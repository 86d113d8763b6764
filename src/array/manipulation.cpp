#include <algorithm>
#include <bit>

#include "array/checks.hpp"
#include "array/counting.hpp"
#include "array/free_list.hpp"
#include "array/gather.hpp"
#include "array/promotion.hpp"
#include "core/extents.hpp"
#include "core/fail.hpp"
#include "core/index_math.hpp"
#include "headrace/tensor_functions.hpp"

namespace headrace {

using namespace array;
using detail::reject;
using detail::to_string;

namespace {

Index product_of(std::string_view operation, Index a, Index b) {
  const detail::Checked product = detail::Checked{a} * b;
  if (b < 0 || product.overflowed) reject(operation, "{} repetitions are negative or too many", b);
  return product.value;
}

/// Repeats x along a new axis, and joins that to `axis`: as its slower part, or as its faster.
Tensor repeated(std::string_view operation, const Tensor& x, int axis, Index count, bool as_whole) {
  Extents joined = x.shape();
  joined[axis] = product_of(operation, joined[axis], count);
  // The other axes are gathered into two, to stay within the limit on axes.
  Index before = 1;
  Index after = 1;
  for (int k = 0; k < x.rank(); ++k)
    (k < axis + (as_whole ? 0 : 1) ? before : after) *= x.shape()[k];
  return copy(x.reshape({before, 1, after}).broadcast_to({before, count, after})).reshape(joined);
}

/// For each place of a padded axis, that of the element that it copies.
Tensor sources_of_padding(Padding mode, Index extent, std::pair<Index, Index> width,
                          Device device) {
  const Tensor places =
      offsets_in(device, contiguous_layout({width.first + extent + width.second})) - width.first;
  if (mode == Padding::edge || extent == 1) return clip(places, 0, extent - 1);
  if (mode == Padding::wrap) return places % extent;
  const Index turn = mode == Padding::reflect ? 2 * extent - 2 : 2 * extent - 1;
  const Tensor phase = places % (mode == Padding::reflect ? turn : turn + 1);
  return minimum(phase, turn - phase);
}

/// Copies both borders of an axis from the elements between them, which are more than either.
void copy_borders(const Tensor& padded, int axis, std::pair<Index, Index> width, Padding mode) {
  const auto [first, after] = width;
  const Index end = padded.shape()[axis] - after;
  const Index skipped = mode == Padding::reflect ? 1 : 0;
  const auto copy = [&](Index start, Index count, Index edge, Index wrapped, Index mirrored) {
    if (count == 0) return;
    padded.slice(start, count, 1, axis)
        .assign(mode == Padding::edge   ? padded.slice(edge, 1, 1, axis)
                : mode == Padding::wrap ? padded.slice(wrapped, count, 1, axis)
                                        : padded.slice(mirrored, count, -1, axis));
  };
  copy(0, first, first, end - first, 2 * first - 1 + skipped);
  copy(end, after, end - 1, first, end - 1 - skipped);
}

}  // namespace

Extents broadcast_shapes(std::span<const Extents> shapes) {
  Extents shape;
  for (const Extents& other : shapes) shape = broadcast_shape("broadcast_shapes", shape, other);
  return shape;
}

std::vector<Tensor> broadcast_arrays(std::span<const Tensor> arrays) {
  Extents shape;
  for (const Tensor& x : arrays) shape = broadcast_shape("broadcast_arrays", shape, x.shape());
  std::vector<Tensor> results;
  for (const Tensor& x : arrays) results.push_back(x.shape() == shape ? x : x.broadcast_to(shape));
  return results;
}

Tensor concat(std::span<const Tensor> arrays, std::optional<int> axis) {
  if (arrays.empty()) reject("concat", "it needs at least one array");
  const int along = axis ? axis_in("concat", *axis, arrays[0].rank()) : 0;
  Extents shape = axis ? arrays[0].shape() : Extents{0};
  shape[along] = 0;
  // From the highest kind, since i8 and u8 would meet in i16 and so widen an f16 that holds both.
  Type type =
      std::ranges::max(arrays, {}, [](const Tensor& x) { return kind_of(x.type()); }).type();
  for (const Tensor& x : arrays) {
    require_same_device("concat", arrays[0].device(), x.device());
    if (axis && (x.rank() != shape.rank() || x.shape().without(along) != shape.without(along)))
      reject("concat", "shapes {} and {} differ in more than axis {}", to_string(arrays[0].shape()),
             to_string(x.shape()), along);
    shape[along] += axis ? x.shape()[along] : x.size();
    type = result_type(type, x.type());
  }
  Recording recording;
  Index row = 1;
  for (int k = along; k < shape.rank(); ++k) row *= shape[k];
  // Parts that would share cache lines are written together, as a map over a constant.
  const bool is_narrow = row * size_of(type) <= 32 * std::ssize(arrays) && std::ssize(arrays) <= 8;
  const Tensor result = zeros(shape, {type, arrays[0].device()});
  node_of(result)->is_unset = !is_narrow;
  for (Index start = 0; const Tensor& x : arrays) {
    const Index extent = axis ? x.shape()[along] : x.size();
    result.slice(start, extent, 1, along).reshape(x.shape()).assign(x);
    start += extent;
    start_work_if_due();
  }
  return recording.finish(result);
}

Tensor stack(std::span<const Tensor> arrays, int axis) {
  std::vector<Tensor> expanded;
  for (const Tensor& x : arrays) {
    if (x.shape() != arrays[0].shape())
      reject("stack", "shapes {} and {} differ", to_string(arrays[0].shape()),
             to_string(x.shape()));
    expanded.push_back(x.reshape(x.shape().with(axis_in("stack", axis, x.rank() + 1), 1)));
  }
  if (arrays.empty()) reject("stack", "it needs at least one array");
  return concat(expanded, axis);
}

std::vector<Tensor> unstack(const Tensor& x, int axis) {
  const int along = axis_in("unstack", axis, x.rank());
  std::vector<Tensor> parts;
  parts.reserve(x.shape()[along]);
  for (Index k = 0; k < x.shape()[along]; ++k) parts.push_back(x.at(k, along));
  return parts;
}

Tensor expand_dims(const Tensor& x, const Extents& axes) {
  const int rank = x.rank() + axes.rank();
  const unsigned added = axis_set("expand_dims", axes, rank);
  Extents shape = x.shape();
  for (int axis = 0; axis < rank; ++axis) {
    if ((added >> axis & 1) != 0) shape = shape.with(axis, 1);
  }
  return x.reshape(shape);
}

Tensor squeeze(const Tensor& x, const std::optional<Extents>& axes) {
  const unsigned dropped = axis_set("squeeze", axes, x.rank());
  Extents shape = x.shape();
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    if ((dropped >> axis & 1) == 0 || (!axes && shape[axis] != 1)) continue;
    if (shape[axis] != 1)
      reject("squeeze", "axis {} of shape {} has more or less than one element", axis,
             to_string(x.shape()));
    shape = shape.without(axis);
  }
  return x.reshape(shape);
}

Tensor flip(const Tensor& x, const std::optional<Extents>& axes) {
  const unsigned flipped = axis_set("flip", axes, x.rank());
  Tensor result = x;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if ((flipped >> axis & 1) != 0)
      result = result.slice(x.shape()[axis] - 1, x.shape()[axis], -1, axis);
  }
  return result;
}

Tensor moveaxis(const Tensor& x, const Extents& sources, const Extents& destinations) {
  if (sources.rank() != destinations.rank())
    reject("moveaxis", "{} and {} are not as many axes", to_string(sources),
           to_string(destinations));
  unsigned moved = axis_set("moveaxis", sources, x.rank());
  const unsigned taken = axis_set("moveaxis", destinations, x.rank());
  Extents order = x.shape();
  for (int k = 0; k < sources.rank(); ++k)
    order[axis_in("moveaxis", destinations[k], x.rank())] = sources[k];
  for (int place = 0; place < x.rank(); ++place) {
    if ((taken >> place & 1) != 0) continue;
    order[place] = std::countr_one(moved);
    moved |= 1U << order[place];
  }
  return x.permute(order);
}

Tensor diagonal(const Tensor& x, Index offset, int first, int second) {
  const Tensor planes = moveaxis(x, {first, second}, {-2, -1});
  const array::Layout& layout = *planes.layout();
  const int rows = x.rank() - 2;
  offset = std::clamp(offset, -layout.shape[rows], layout.shape[rows + 1]);
  Extents shape = layout.shape.without(rows + 1);
  Extents strides = layout.strides.without(rows + 1);
  shape[rows] = std::min(layout.shape[rows] + std::min<Index>(offset, 0),
                         layout.shape[rows + 1] - std::max<Index>(offset, 0));
  strides[rows] += layout.strides[rows + 1];
  const Index start = shape[rows] == 0 || x.size() == 0
                          ? 0
                          : std::abs(offset) * layout.strides[offset < 0 ? rows : rows + 1];
  return {x.storage(),
          make_pooled<array::Layout>(shape, strides, layout.offset + start, layout.policy), true};
}

Tensor roll(const Tensor& x, const Extents& shifts, const std::optional<Extents>& axes) {
  Recording recording;
  if (!axes) return recording.finish(roll(x.reshape({-1}), shifts, Extents{0}).reshape(x.shape()));
  const int count = shifts.rank() == 1 ? axes->rank() : shifts.rank();
  if (axes->rank() != count && axes->rank() != 1)
    reject("roll", "shifts {} do not match axes {}", to_string(shifts), to_string(*axes));
  Extents moves = x.shape();
  for (int axis = 0; axis < x.rank(); ++axis) moves[axis] = 0;
  for (int k = 0; k < count; ++k) {
    const int axis = axis_in("roll", (*axes)[axes->rank() == 1 ? 0 : k], x.rank());
    const Index extent = std::max<Index>(x.shape()[axis], 1);
    moves[axis] = (moves[axis] + shifts[shifts.rank() == 1 ? 0 : k] % extent + extent) % extent;
  }
  require_computable("roll", x.type(), x.device());
  std::shared_ptr<Node> node = make_node(
      Kind::roll, x.type(), x.layout()->is_dense ? x.layout() : dense_layout_like(*x.layout()));
  add_input(*node, x);
  node->inputs[node->input_count++].layout = make_pooled<array::Layout>(x.shape(), moves, 0);
  return recording.finish(record(x.device(), std::move(node)));
}

Tensor tile(const Tensor& x, const Extents& repetitions) {
  Recording recording;
  Extents shape = x.shape();
  while (shape.rank() < repetitions.rank()) shape = shape.with(0, 1);
  Tensor result = copy(x.reshape(shape));
  for (int k = 1; k <= repetitions.rank(); ++k) {
    const Index count = repetitions[repetitions.rank() - k];
    if (count != 1) result = repeated("tile", result, shape.rank() - k, count, true);
  }
  return recording.finish(std::move(result));
}

Tensor repeat(const Tensor& x, Index repeats, std::optional<int> axis) {
  Recording recording;
  return recording.finish(
      axis ? repeated("repeat", x, axis_in("repeat", *axis, x.rank()), repeats, false)
           : repeated("repeat", x.reshape({-1}), 0, repeats, false));
}

Tensor repeat(const Tensor& x, const Tensor& repeats, std::optional<int> axis) {
  if (!is_integer(repeats.type()) && repeats.type() != Type::boolean)
    detail::fail(Error::Kind::wrong_type, "repeat: the counts have type {}, but must be integers",
                 name_of(repeats.type()));
  const Index extent = axis ? x.shape()[axis_in("repeat", *axis, x.rank())] : x.size();
  if (repeats.rank() > 1 || (repeats.size() != 1 && repeats.size() != extent))
    reject("repeat", "the counts have shape {}, but there are {} elements to repeat",
           to_string(repeats.shape()), extent);
  if (repeats.size() == 1) return repeat(x, repeats.item<Index>(), axis);
  Recording recording;
  return recording.finish(axis ? repeat_each(x, repeats, axis_in("repeat", *axis, x.rank()))
                               : repeat_each(x.reshape({-1}), repeats, 0));
}

Tensor pad(const Tensor& x, std::span<const std::pair<Index, Index>> widths, Padding mode,
           const Operand& value) {
  if (std::ssize(widths) != x.rank())
    reject("pad", "there are widths for {} axes, but the array has {}", widths.size(), x.rank());
  Extents shape = x.shape();
  // On the CPU a gather of every element takes five times as long as a copy.
  bool copies = x.device().info().backend == Backend::cpu && x.size() >= 1 << 12;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const auto [before, after] = widths[axis];
    copies = copies && std::max(before, after) < shape[axis];
    const detail::Checked extent = detail::Checked{before} + after + shape[axis];
    if (before < 0 || after < 0 || extent.overflowed)
      reject("pad", "the widths {} and {} are negative or too large", before, after);
    if (mode != Padding::constant && shape[axis] == 0 && extent.value > 0)
      reject("pad", "axis {} has no element to pad with", axis);
    shape[axis] = extent.value;
  }
  Recording recording;
  if (mode != Padding::constant && !copies) {
    std::vector<Tensor> places;
    places.reserve(x.rank());
    for (int axis = 0; axis < x.rank(); ++axis)
      places.push_back(
          sources_of_padding(mode, std::max<Index>(x.shape()[axis], 1), widths[axis], x.device())
              .slice(0, shape[axis]));
    return recording.finish(gather_grid(x, places));
  }
  const Tensor result = zeros(shape, {x.type(), x.device()});
  if (mode == Padding::constant) result.assign(value);
  Tensor inside = result;
  for (int axis = 0; axis < x.rank(); ++axis)
    inside = inside.slice(widths[axis].first, x.shape()[axis], 1, axis);
  inside.assign(x);
  for (int axis = 0; mode != Padding::constant && axis < x.rank(); ++axis)
    copy_borders(result, axis, widths[axis], mode);
  return recording.finish(result);
}

}  // namespace headrace
