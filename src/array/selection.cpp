#include "array/selection.hpp"

#include "array/checks.hpp"
#include "array/free_list.hpp"
#include "array/gather.hpp"
#include "array/memory_access.hpp"
#include "array/promotion.hpp"
#include "core/extents.hpp"
#include "core/fail.hpp"
#include "core/index_math.hpp"
#include "headrace/selection.hpp"
#include "problems/backend.hpp"
#include "problems/index.hpp"

namespace headrace {

using namespace array;
using detail::Selection;

namespace {

Tensor per_tile(const Tensor& mask, Type type, Index count) {
  const Device device = is_small_for_gpu(mask) ? Device::open("cpu") : mask.device();
  return Tensor{runtime::allocate(
      device, type, {detail::divide_up(mask.size(), detail::SELECTION_TILE) * count})};
}

void mark(const Tensor& mask, const View& bits, const View& counts) {
  const auto work = [&](Queue& queue, const detail::Prologue& values) {
    queue.impl().run(
        Selection{Selection::Pass::mark, values, bits.memory().handle, counts.memory().handle});
  };
  consume({&mask, 1}, all_axes(mask),
          {std::array{runtime::writes(bits), runtime::writes(counts)}, work});
}

Tensor as_mask(const Tensor& x) { return x.type() == Type::boolean ? x : x != 0; }

}  // namespace

Marks::Marks(const Tensor& mask)
    : device_{mask.device()},
      shape_{mask.shape()},
      bits_{per_tile(mask, Type::u32, detail::SELECTION_TILE_WORDS)},
      totals_{per_tile(mask, Type::i64, 1)} {
  if (mask.size() == 0) return;
  mark(to_device(mask, bits_.device()), memory_to_read(bits_), memory_to_read(totals_));
  if (totals_.size() > 1) totals_ = cumulative_sum(totals_);
  count_ = host_value<Index>(totals_.at(totals_.size() - 1));
}

Tensor Marks::packed(const Tensor& values) const {
  std::shared_ptr<Node> node = make_node(Kind::compact, values.type(), contiguous_layout({count_}));
  node->axes = static_cast<std::uint8_t>(all_axes(values));
  for (const Tensor* input : {&values, &bits_, &totals_}) add_input(*node, *input);
  return record(values.device(), std::move(node));
}

Tensor Marks::chosen(const Tensor& values) const {
  require_computable("take", values.type(), device_);
  if (bits_.device() == device_) return packed(values);
  return gather(values.reshape({-1}), std::array{Places{0, places()}}, {count_}, {-1});
}

Tensor Marks::places(std::optional<int> axis) const {
  SharedLayout layout = contiguous_layout(shape_);
  if (axis) {
    Extents strides = shape_;
    for (int k = 0; k < shape_.rank(); ++k) strides[k] = k == *axis ? 1 : 0;
    layout = make_pooled<array::Layout>(shape_, strides, 0);
  }
  return to_device(packed(offsets_in(bits_.device(), std::move(layout))), device_);
}

void array::pack(const Node& node, const View& result,
                 const std::function<void(const Consumer&)>& launch) {
  const View& bits = *node.inputs[1].node->memory;
  const View& totals = *node.inputs[2].node->memory;
  const auto work = [&](Queue& queue, const detail::Prologue& values) {
    queue.impl().run(Selection{Selection::Pass::pack, values, bits.memory().handle,
                               totals.memory().handle, result.memory().handle});
  };
  launch({std::array{runtime::writes(result), runtime::reads(bits), runtime::reads(totals)}, work});
}

std::optional<Tensor> array::dense_mask_of(const Pending& selection) {
  const array::Layout& values = *selection.inputs[0].layout;
  // The CPU would find each bit by itself.
  if (selection.node->layout->size < values.size / 16 ||
      selection.device.info().backend == Backend::cpu)
    return std::nullopt;
  const Tensor places = offsets_in(selection.device, contiguous_layout(values.shape));
  Extents axes = values.shape;
  for (int k = 0; k < axes.rank(); ++k) axes[k] = -1;
  const Tensor words =
      gather(selection.input(1), std::array{Places{0, places >> 5}}, values.shape, axes);
  return (words >> (astype(places, Type::u32) & 31) & 1) != 0;
}

std::vector<Tensor> nonzero(const Tensor& x) {
  if (x.rank() == 0) detail::reject("nonzero", "the array has no axes");
  Recording recording;
  const Marks marks{as_mask(x)};
  std::vector<Tensor> indices;
  indices.reserve(x.rank());
  for (int axis = 0; axis < x.rank(); ++axis)
    indices.push_back(recording.finish(marks.places(axis)));
  return indices;
}

Tensor flatnonzero(const Tensor& x) {
  Recording recording;
  return recording.finish(Marks{as_mask(x)}.places());
}

Tensor compress(const Tensor& condition, const Tensor& x, std::optional<int> axis) {
  if (condition.rank() != 1)
    detail::reject("compress", "the condition has shape {}, but must be a vector",
                   detail::to_string(condition.shape()));
  Recording recording;
  const Tensor source = axis ? x : x.reshape({-1});
  const int along = axis_in("compress", axis.value_or(0), source.rank());
  const Index extent = source.shape()[along];
  const Index count = std::min(extent, condition.size());
  if (count < condition.size() && any(condition[Slice{count}]).item<bool>())
    detail::fail(Error::Kind::out_of_range,
                 "compress: the condition is true past the {} elements of axis {}", extent, along);
  std::vector<Key> keys(along, Slice{});
  keys.emplace_back(as_mask(condition.slice(0, count)));
  return recording.finish(source.slice(0, count, 1, along)[keys]);
}

Tensor choose(const Tensor& which, std::span<const Tensor> choices, Bounds bounds) {
  if (choices.empty()) detail::reject("choose", "it needs at least one choice");
  if (is_floating(which.type()))
    detail::fail(Error::Kind::wrong_type, "choose: the numbers have type {}, but must be integers",
                 name_of(which.type()));
  const Index count = std::ssize(choices);
  Recording recording;
  const Tensor given = astype(which, Type::i64);
  if (bounds == Bounds::raise && any((given < 0) | (given >= count)).item<bool>())
    detail::reject("choose", "a number is not that of one of the {} choices", count);
  const Tensor number = bounds == Bounds::wrap ? given % count : given;
  const std::vector<Operand> operands{choices.begin(), choices.end()};
  Tensor result = astype(choices[0], result_type(operands));
  for (Index k = count > 1 ? 1 : 0; k < count; ++k) {
    result = where(number >= k, astype(choices[k], result.type()), result);
    start_work_if_due();
  }
  return recording.finish(std::move(result));
}

}  // namespace headrace
