// NumPy's indexing.

#include <algorithm>
#include <cstring>

#include "array/checks.hpp"
#include "array/gather.hpp"
#include "core/extents.hpp"
#include "core/fail.hpp"
#include "headrace/tensor_functions.hpp"

namespace headrace {

using namespace array;
using detail::to_string;

namespace {

template <class... Args>
[[noreturn]] void refuse_index(fmt::format_string<Args...> cause, Args&&... args) {
  detail::fail(Error::Kind::out_of_range, cause, std::forward<Args>(args)...);
}

bool is_mask(const Tensor& key) { return key.type() == Type::boolean; }

int axes_taken_by(const Key& key) {
  if (const Tensor* tensor = std::get_if<Tensor>(&key))
    return is_mask(*tensor) ? tensor->rank() : 1;
  return std::holds_alternative<Index>(key) || std::holds_alternative<Slice>(key) ? 1 : 0;
}

View sliced(const View& view, int axis, const Slice& slice) {
  if (slice.step == 0) detail::reject("slice", "the step is 0");
  const Index extent = view.shape()[axis];
  const bool is_forward = slice.step > 0;
  const auto place = [&](std::optional<Index> given, bool is_start) {
    if (!given) return is_forward == is_start ? Index{is_forward} - 1 : extent - Index{!is_forward};
    return std::clamp(*given < 0 ? *given + extent : *given, Index{is_forward} - 1,
                      extent - Index{!is_forward});
  };
  const Index start = place(slice.start, true);
  const Index distance = place(slice.stop, false) - start;
  const Index count = distance != 0 && (distance > 0) == is_forward
                          ? (distance - (is_forward ? 1 : -1)) / slice.step + 1
                          : 0;
  return view.slice(start, count, slice.step, axis);
}

/// A key that is a Tensor, and the first axis that it takes of what the other keys leave.
struct Advanced {
  int axis;
  const Tensor* key;
};

struct Selection {
  Tensor part;  // after every key but the tensors
  std::vector<Advanced> advanced;
  bool are_adjacent = true;  // with the integers, which count as tensors where there are any
};

Selection select_basic(const Tensor& x, std::span<const Key> keys) {
  int unnamed = x.rank();
  for (const Key& key : keys) unnamed -= axes_taken_by(key);
  if (unnamed < 0) refuse_index("too many indices for {} axes", x.rank());
  if (std::ranges::count_if(
          keys, [](const Key& key) { return std::holds_alternative<Ellipsis>(key); }) > 1)
    refuse_index("an index may have only one ...");

  View part = as_view(*x.layout());
  std::vector<Advanced> advanced;
  std::vector<int> new_axes;  // added last, when the dropped ones have made room
  int axis = 0;
  int runs = 0;
  for (bool was_advanced = false; const Key& key : keys) {
    const int in_result = axis + static_cast<int>(new_axes.size());
    const bool is_advanced =
        std::holds_alternative<Index>(key) || std::holds_alternative<Tensor>(key);
    runs += is_advanced && !std::exchange(was_advanced, is_advanced) ? 1 : 0;
    was_advanced = is_advanced;
    if (const Index* index = std::get_if<Index>(&key)) {
      const Index extent = part.shape()[axis];
      if (*index < -extent || *index >= extent)
        refuse_index("index {} leaves axis {}, which has {} elements", *index,
                     axis + x.rank() - part.rank(), extent);
      part = part.at(*index < 0 ? *index + extent : *index, axis);
    } else if (const Slice* slice = std::get_if<Slice>(&key)) {
      part = sliced(part, axis++, *slice);
    } else if (const Tensor* tensor = std::get_if<Tensor>(&key)) {
      advanced.push_back({in_result, tensor});
      // A mask of no axes chooses along a new one.
      if (axes_taken_by(key) == 0) new_axes.push_back(in_result);
      axis += axes_taken_by(key);
    } else if (std::holds_alternative<NewAxis>(key)) {
      new_axes.push_back(in_result);
    } else {
      axis += unnamed;
    }
  }
  for (const int added : new_axes) part = part.reshape(part.shape().with(added, 1));
  return {{x.storage(), layout_of(part), x.is_read_only()}, std::move(advanced), runs <= 1};
}

/// A copy, so that `x[i], x[j] = x[j], x[i]` exchanges two elements as it does in NumPy.
Tensor element_of(const Tensor& part) {
  if (is_4_bit(part.type())) return part;
  Recording recording;
  const std::shared_ptr<Node> source = node_of(part);
  const bool is_at_hand = source->is_stored && part.device().info().backend == Backend::cpu &&
                          part.type() == compute_type(part.type()) && part.type() != Type::boolean;
  const std::shared_ptr<Node> node = make_node(Kind::map, part.type(), contiguous_layout({}));
  if (is_at_hand) {
    // As a number, it lets a loop over the elements use one plan.
    const Index bytes = size_of(real_type(part.type()));
    const View& memory = *source->memory;
    const std::byte* const first = static_cast<const std::byte*>(memory.memory().handle) +
                                   memory.byte_offset() +
                                   part.layout()->offset * size_of(part.type());
    Input& number = node->inputs[node->input_count++];
    for (Index k = 0; k * bytes < size_of(part.type()); ++k)
      std::memcpy(&number.number[k], first + k * bytes, bytes);
  } else {
    add_input(*node, part);
  }
  const Tensor element = record(part.device(), node);
  element.storage()->is_scalar = true;
  return recording.finish({element.storage(), element.layout(), true});
}

/// With at least one axis, and on x's device.
Tensor checked_mask(const Tensor& x, const Advanced& given) {
  const Tensor mask = given.key->rank() == 0 ? given.key->reshape({1}) : *given.key;
  if (!std::equal(mask.shape().begin(), mask.shape().end(), x.shape().begin() + given.axis))
    refuse_index("a mask of shape {} does not match the array's {}, from axis {}",
                 to_string(mask.shape()), to_string(x.shape()), given.axis);
  return to_device(mask, x.device());
}

/// x at places that broadcast together. Their axes replace the indexed ones, and start at `first`.
Tensor gather_broadcast(const Tensor& x, std::vector<Places> places, int first) {
  Extents common;
  unsigned indexed = 0;
  for (const auto& [axis, values] : places) {
    try {
      common = broadcast_shape("index", common, values.shape());
    } catch (const Error& error) {
      refuse_index("{}", error.what());
    }
    indexed |= 1U << axis;
  }
  Extents shape;
  Extents axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if ((indexed >> axis & 1) != 0) continue;
    shape = shape.with(shape.rank(), x.shape()[axis]);
    axes = axes.with(axes.rank(), axis);
  }
  for (Places& each : places) {
    Extents aligned = each.values.shape();
    for (int later = first; later < shape.rank(); ++later)
      aligned = aligned.with(aligned.rank(), 1);
    each.values = each.values.reshape(aligned);
  }
  for (int k = 0; k < common.rank(); ++k) {
    shape = shape.with(first + k, common[k]);
    axes = axes.with(first + k, -1);
  }
  return gather(x, places, shape, axes);
}

Tensor select_advanced(const Selection& selection) {
  const auto& [x, advanced, are_adjacent] = selection;
  if (advanced.size() == 1 && is_mask(*advanced[0].key) && advanced[0].key->rank() == x.rank())
    return compact(checked_mask(x, advanced[0]), x);
  std::vector<Places> places;
  for (const Advanced& given : advanced) {
    if (!is_mask(*given.key)) {
      places.push_back(places_along("index", x, given.axis, *given.key));
      continue;
    }
    for (int axis = given.axis; Tensor & values : nonzero(checked_mask(x, given)))
      places.push_back({axis++, std::move(values)});
  }
  return gather_broadcast(x, std::move(places), are_adjacent ? advanced[0].axis : 0);
}

/// x[mask] = value, where the mask takes x's leading axes, and the chosen ones are the value's axis
/// `chosen`.
void assign_masked(const Tensor& x, const Tensor& mask, const Operand& value, int chosen) {
  Extents spread = mask.shape();
  while (spread.rank() < x.rank()) spread = spread.with(spread.rank(), 1);
  Tensor given = value.tensor() ? astype(to_device(*value.tensor(), x.device()), x.type())
                                : assigned_number(x, value);
  const int rank = x.rank() - mask.rank() + 1;
  while (given.rank() > rank && given.shape()[0] == 1) given = given.at(0);
  while (given.rank() < rank) given = expand_dims(given, {0});
  given = moveaxis(given, {chosen}, {0});
  if (given.shape()[0] == 1) {
    given = given.at(0);
  } else if (const Index count = sum(mask).item<Index>(); count != given.shape()[0]) {
    detail::reject("assign", "the mask chooses {} places, but the value has {}", count,
                   given.shape()[0]);
  } else if (count == 0) {
    return;
  } else {
    given =
        gather_broadcast(given, {{0, maximum(astype(running_count(mask), Type::i64) - 1, 0)}}, 0);
  }
  x.assign(where(mask.reshape(spread), given.broadcast_to(x.shape()), x));
}

}  // namespace

Tensor Tensor::operator[](std::span<const Key> keys) const {
  const Selection selection = select_basic(*this, keys);
  const auto is_integer_key = [](const Key& key) { return std::holds_alternative<Index>(key); };
  if (std::ssize(keys) == rank() && std::ranges::all_of(keys, is_integer_key))
    return element_of(selection.part);
  if (selection.advanced.empty()) return selection.part;
  Recording recording;
  return recording.finish(select_advanced(selection));
}

void Tensor::assign(std::span<const Key> keys, const Operand& value) const {
  const auto [part, advanced, are_adjacent] = select_basic(*this, keys);
  if (advanced.empty()) return part.assign(value);
  if (is_read_only_) detail::reject("assign", "the array is read-only");
  if (advanced.size() > 1 || !is_mask(*advanced[0].key))
    detail::fail(Error::Kind::unsupported,
                 "assign: the index may have one mask, but no array of integers: use slices, or a "
                 "mask, or where");
  Recording recording;
  const Tensor mask = checked_mask(part, advanced[0]);
  Extents sources = mask.shape();
  Extents destinations = mask.shape();
  for (int k = 0; k < mask.rank(); ++k) {
    sources[k] = advanced[0].axis + k;
    destinations[k] = k;
  }
  assign_masked(moveaxis(part, sources, destinations), mask, value,
                are_adjacent ? advanced[0].axis : 0);
  recording.finish(*this);
}

Tensor take(const Tensor& x, const Tensor& indices, std::optional<int> axis) {
  Recording recording;
  const Tensor source = axis ? x : x.reshape({-1});
  const int along = axis_in("take", axis.value_or(0), source.rank());
  return recording.finish(
      gather_broadcast(source, {places_along("take", source, along, indices)}, along));
}

Tensor take_along_axis(const Tensor& x, const Tensor& indices, int axis) {
  constexpr std::string_view operation = "take_along_axis";
  const int along = axis_in(operation, axis, x.rank());
  if (indices.rank() != x.rank())
    detail::reject(operation, "the indices have shape {}, but the array has shape {}",
                   to_string(indices.shape()), to_string(x.shape()));
  Extents others = x.shape();
  others[along] = 1;
  const Extents shape = broadcast_shape(operation, others, indices.shape());
  Extents axes = others;
  for (int k = 0; k < x.rank(); ++k) axes[k] = others[k] == 1 ? -1 : k;
  Recording recording;
  return recording.finish(
      gather(x, std::array{places_along(operation, x, along, indices)}, shape, axes));
}

std::vector<Tensor> nonzero(const Tensor& x) {
  if (x.rank() == 0) detail::reject("nonzero", "the array has no axes");
  Recording recording;
  Tensor rest =
      compact(is_mask(x) ? x : x != 0, offsets_in(x.device(), contiguous_layout(x.shape())));
  std::vector<Tensor> indices(x.rank(), rest);
  for (int axis = x.rank() - 1; axis > 0; --axis) {
    indices[axis] = rest % x.shape()[axis];
    indices[0] = rest = floor_divide(rest, x.shape()[axis]);
  }
  for (const Tensor& along : indices) recording.finish(along);
  return indices;
}

}  // namespace headrace
