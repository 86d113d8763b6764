// A scatter's elements become rows that each have one key: the row's offset in the target, in the
// largest unit that all such offsets share. The axes that a row cannot hold add to the keys.

#include "array/scatter.hpp"

#include <algorithm>
#include <numeric>

#include "array/checks.hpp"
#include "array/index_checks.hpp"
#include "array/memory_access.hpp"
#include "array/prologue.hpp"
#include "array/promotion.hpp"
#include "array/sorting.hpp"
#include "core/extents.hpp"
#include "core/fail.hpp"
#include "headrace/selection.hpp"
#include "ops/sharing.hpp"
#include "problems/backend.hpp"

namespace headrace {

using namespace array;
using detail::Combination;
using detail::Scatter;

namespace {

Tensor checked_target(std::string_view operation, const Tensor& x) {
  if (x.is_read_only()) detail::reject(operation, "the array is read-only");
  require_computable(operation, x.type(), x.device());
  if (!x.layout()->is_dense && ops::may_repeat_elements(as_view(*x.layout())))
    detail::reject(operation, "the array's strides {} repeat an element",
                   detail::to_string(x.strides()));
  return x;
}

Tensor spread_over(std::string_view operation, Tensor value, const Extents& shape) {
  while (value.rank() > shape.rank() && value.shape()[0] == 1) value = value.at(0);
  if (broadcast_shape(operation, shape, value.shape()) != shape)
    detail::reject(operation, "a value of shape {} does not broadcast to {}",
                   detail::to_string(value.shape()), detail::to_string(shape));
  return value.broadcast_to(shape);
}

/// 0, 1, ... along one axis, with `later` axes of one element after it.
Tensor counting_places(Device device, Index extent, int later) {
  Extents shape{extent};
  while (shape.rank() <= later) shape = shape.with(1, 1);
  return offsets_in(device, contiguous_layout(shape));
}

}  // namespace

Tensor array::apart_from(const Tensor& x, const Tensor& input) {
  const bool may_change = input.storage() == x.storage() ||
                          (input.device() == x.device() && is_exposed(x) && is_exposed(input) &&
                           ops::may_share(memory_to_read(x), memory_to_read(input)));
  if (!may_change) return input;
  Tensor own = copy(input);
  memory_to_read(own);
  return own;
}

Tensor array::assigned_value(const Tensor& x, const Operand& value) {
  if (!value.tensor()) return assigned_number(x, value);
  const Tensor given = apart_from(x, to_device(*value.tensor(), x.device()));
  return given.type() == x.type() ? given : astype(given, x.type());
}

ScatterTarget::ScatterTarget(std::string_view operation, const Tensor& x)
    : operation_{operation}, x_{checked_target(operation, x)}, memory_{memory_to_write(x)} {}

void ScatterTarget::index(int axis, const Tensor& indices) {
  const bool is_checked_now = indices.device().info().backend == Backend::cpu;
  const Tensor given = is_checked_now ? indices : to_device(indices, x_.device());
  index(places_along(operation_, x_, axis, given));
  if (given.device().info().backend != Backend::cpu) skip(is_out_of_range(given, x_.shape()[axis]));
}

void ScatterTarget::skip(const Tensor& is_skipped) {
  is_skipped_ = is_skipped_ ? *is_skipped_ | is_skipped : is_skipped;
}

ScatterTarget::Keys ScatterTarget::take_keys(const Extents& shape) {
  std::vector<Places> places = std::move(places_);
  std::erase_if(places, [&](const Places& each) { return x_.shape()[each.axis] == 1; });
  Index step = 0;
  Index lowest = 0;
  Index reach = 0;
  for (const Places& each : places) {
    const Index stride = x_.strides()[each.axis];
    step = std::gcd(step, stride);
    lowest += std::min<Index>(stride, 0) * (x_.shape()[each.axis] - 1);
    reach += std::abs(stride) * (x_.shape()[each.axis] - 1);
  }
  step = std::max<Index>(step, 1);
  const Index limit = reach / step + 1;
  const Type type =
      x_.device().info().backend != Backend::cpu && limit <= UINT32_MAX ? Type::u32 : Type::i64;
  // Places that are their own keys, and whole in memory, are used where they are.
  if (places.size() == 1 && lowest == 0 && !is_skipped_ && type == Type::i64) {
    const Tensor& given = places[0].values;
    if (given.shape() == shape && given.is_contiguous() && node_of(given)->is_stored &&
        memory_to_read(given).byte_offset() == 0)
      return {given.reshape({-1}), limit, lowest, step};
  }
  Tensor keys = full({}, -lowest / step, {Type::i64, x_.device()});
  for (const auto& [axis, values] : places) keys = keys + values * (x_.strides()[axis] / step);
  if (const auto is_skipped = std::exchange(is_skipped_, {}))
    keys = where(*is_skipped, limit, keys);
  return {astype(keys.broadcast_to(shape), type).reshape({-1}), limit, lowest, step};
}

int ScatterTarget::axes_in_row(std::span<const int> axes, bool is_sorted) const {
  if (axes.empty()) return 0;
  const Index stride = x_.strides()[axes.back()];
  // Rows that run across memory are slow, but less so than a sort of every element.
  const auto is_faster = [&](const Places& each) {
    return x_.shape()[each.axis] > 1 && std::abs(x_.strides()[each.axis]) < std::abs(stride);
  };
  if (!is_sorted && std::ranges::any_of(places_, is_faster)) return 0;
  Index length = 1;
  auto axis = axes.rbegin();
  for (; axis != axes.rend() && x_.strides()[*axis] == length * stride; ++axis)
    length *= x_.shape()[*axis];
  return static_cast<int>(axis - axes.rbegin());
}

void ScatterTarget::write(Combination combination, const Tensor& value, int first,
                          bool are_distinct) && {
  const Extents common = common_shape(places_);
  std::vector<int> others;
  Extents shape;
  Extents place_in_shape = x_.shape();
  for (int axis = 0; axis < x_.rank(); ++axis) {
    if (std::ranges::count(places_, axis, &Places::axis) > 0) continue;
    others.push_back(axis);
    place_in_shape[axis] = shape.rank() + (shape.rank() < first ? 0 : common.rank());
    shape = shape.with(shape.rank(), x_.shape()[axis]);
  }
  for (int k = 0; k < common.rank(); ++k) shape = shape.with(first + k, common[k]);
  const Tensor spread = spread_over(operation_, value, shape);
  if (spread.size() == 0) return;

  bool is_order_free = combination == Combination::assign;
  for (int k = 0; k < common.rank(); ++k)
    is_order_free = is_order_free && (common[k] == 1 || spread.strides()[first + k] == 0);
  const bool is_sorted =
      x_.device().info().backend != Backend::cpu && !are_distinct && !is_order_free;
  std::ranges::stable_sort(others, std::greater{}, [&](int axis) {
    return x_.shape()[axis] == 1 ? INT64_MAX : std::abs(x_.strides()[axis]);
  });
  const int outer = static_cast<int>(others.size()) - axes_in_row(others, is_sorted);

  // The values' axes are the outer ones, the places', and then a row's.
  Extents order;
  Extents key_shape = common;
  for (const int axis : others) order = order.with(order.rank(), place_in_shape[axis]);
  for (int k = 0; k < common.rank(); ++k) order = order.with(outer + k, first + k);
  for (int k = outer - 1; k >= 0; --k) {
    const Index extent = x_.shape()[others[k]];
    index({others[k], counting_places(x_.device(), extent, key_shape.rank())});
    key_shape = key_shape.with(0, extent);
  }
  Keys keys = take_keys(key_shape);
  const Index rows = keys.values.size();
  std::optional<View> row_order;
  Tensor values = spread.permute(order);
  if (is_sorted) {
    const UnreportedIndices unreported;
    // Lone values travel with their keys, since each would otherwise take a sector's load.
    const bool are_carried =
        combination != Combination::assign && values.size() == rows &&
        size_of(values.type()) == 4 &&
        detail::can_carry_payload(x_.device().info(), keys.values.type(), rows);
    if (are_carried && !values.is_contiguous()) values = copy(values);
    const Sorted sorted =
        sort_keys(keys.values, keys.limit,
                  are_carried ? std::optional{memory_to_read(values)} : std::nullopt);
    keys.values = sorted.values;
    if (are_carried)
      values = sorted.indices;
    else
      row_order = memory_to_read(sorted.indices);
  }
  const View stored_keys = memory_to_read(keys.values);
  const auto work = [&](Queue& queue, const detail::Prologue& prologue) {
    queue.impl().run(
        Scatter{.values = prologue,
                .combination = combination,
                .rows = rows,
                .row_length = spread.size() / rows,
                .keys = {stored_keys.memory().handle, stored_keys.type()},
                .order = {row_order ? row_order->memory().handle : nullptr, Type::i64},
                .key_limit = keys.limit,
                .target = {memory_.memory().handle,
                           memory_.byte_offset() + keys.lowest * size_of(x_.type())},
                .key_stride = keys.stride,
                .stride = outer < std::ssize(others) ? x_.strides()[others.back()] : 1});
  };
  const std::array arrays{runtime::writes(memory_), runtime::reads(stored_keys),
                          runtime::reads(row_order ? *row_order : stored_keys)};
  consume(std::array{prologue_input(values)}, all_axes(values), {arrays, work});
}

Tensor reduceat(Elementwise function, const Tensor& x, const Tensor& starts, int axis) {
  constexpr std::string_view operation = "reduceat";
  axis = axis_in(operation, axis, x.rank());
  require_integers(operation, starts);
  const Index length = x.shape()[axis];
  const Index count = starts.size();
  if (starts.rank() != 1 || count == 0 ||
      any(diff(concat({astype(starts, Type::i64),
                       full({1}, length - 1, {Type::i64, starts.device()})}),
               1, 0, full({}, 0, {Type::i64, starts.device()})) < 0)
          .item<bool>())
    detail::fail(Error::Kind::unsupported,
                 "reduceat: the starts must be a vector of places on the axis that ascend");
  const Tensor own = to_device(astype(starts, Type::i64), x.device());
  // A range begins as its first slice. That slice, and any before the ranges, goes to a spare one.
  const Tensor totals = take(x, concat({own.slice(0, 1), own}), axis);
  const Tensor places = counting_places(x.device(), length, 0);
  const Tensor range = searchsorted(own, places, Side::right);
  std::vector<Key> keys(axis, Slice{});
  keys.emplace_back(where(at_places(own, maximum(range - 1, 0)) == places, 0, range));
  elementwise_at(function, totals, keys, x);
  return totals.slice(1, count, 1, axis);
}

void put(const Tensor& x, const Tensor& indices, const Operand& values, Bounds bounds) {
  constexpr std::string_view operation = "put";
  if (is_floating(indices.type()))
    detail::fail(Error::Kind::wrong_type, "put: the indices have type {}, but must be integers",
                 name_of(indices.type()));
  if (const std::optional<Tensor> flat = x.try_reshape({x.size()}); flat && x.rank() != 1)
    return put(*flat, indices, values, bounds);
  if (x.size() == 0) bounds = Bounds::raise;
  Recording recording;
  const Tensor given = apart_from(x, indices);
  Tensor value = assigned_value(x, values).reshape({-1});
  const Index count = given.size();
  if (value.size() == 0 && x.size() > 0) return;
  ScatterTarget target{operation, x};
  if (bounds == Bounds::raise) check_indices(operation, given, 0, x.size());
  if (value.size() >= count) value = value.slice(0, count);
  if (value.size() > 1 && value.size() < count)
    value =
        gather(value, std::array{Places{0, counting_places(x.device(), count, 0) % value.size()}},
               {count}, {-1});
  if (count == 0) return;

  Tensor places = astype(to_device(given, x.device()), Type::i64).reshape({-1});
  if (bounds == Bounds::raise) {
    target.skip(is_out_of_range(to_device(given, x.device()), x.size()).reshape({-1}));
    places = where(places < 0, places + x.size(), places);
  } else {
    places = bounds == Bounds::wrap ? places % x.size() : clip(places, 0, x.size() - 1);
  }
  for (int axis = x.rank() - 1; axis > 0; --axis) {
    target.index({axis, places % x.shape()[axis]});
    places = floor_divide(places, x.shape()[axis]);
  }
  target.index({0, std::move(places)});
  std::move(target).write(Combination::assign, value, 0);
  recording.finish(x);
}

void put_along_axis(const Tensor& x, const Tensor& indices, const Operand& values, int axis) {
  constexpr std::string_view operation = "put_along_axis";
  const int along = axis_in(operation, axis, x.rank());
  require_integers(operation, indices);
  if (indices.rank() != x.rank())
    detail::reject(operation, "the indices have shape {}, but the array has shape {}",
                   detail::to_string(indices.shape()), detail::to_string(x.shape()));
  Recording recording;
  const Tensor given = apart_from(x, indices);
  const Tensor value = assigned_value(x, values);
  ScatterTarget target{operation, x};
  target.index(along, given);
  for (int k = 0; k < x.rank(); ++k) {
    if (k != along) target.index({k, counting_places(x.device(), x.shape()[k], x.rank() - 1 - k)});
  }
  std::move(target).write(Combination::assign, value, 0);
  recording.finish(x);
}

}  // namespace headrace
