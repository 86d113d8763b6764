// NumPy's indexing.

#include <algorithm>
#include <cstring>

#include "array/checks.hpp"
#include "array/memory_access.hpp"
#include "array/promotion.hpp"
#include "array/scatter.hpp"
#include "array/selection.hpp"
#include "core/extents.hpp"
#include "core/fail.hpp"
#include "headrace/selection.hpp"

namespace headrace {

using namespace array;
using detail::Combination;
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

struct Indexed {
  Tensor part;  // after every key but the tensors
  std::vector<Advanced> advanced;
  bool are_adjacent = true;  // with the integers, which count as tensors where there are any

  /// Where the axes of the tensors' places start, in what they choose.
  int first() const { return are_adjacent ? advanced[0].axis : 0; }
  bool is_one_mask() const { return advanced.size() == 1 && is_mask(*advanced[0].key); }

  /// With one mask: the axes of what it chooses, and which of a value's axes counts its places.
  /// That is negative if the value has too few.
  int masked_rank() const { return part.rank() - std::max(advanced[0].key->rank(), 1) + 1; }
  int masked_axis_of(const Tensor& value) const { return value.rank() - masked_rank() + first(); }
};

Indexed select_basic(const Tensor& x, std::span<const Key> keys) {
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
  const auto matches = [](Index own, Index extent) { return own == extent || own == 0; };
  if (!std::equal(mask.shape().begin(), mask.shape().end(), x.shape().begin() + given.axis,
                  matches))
    refuse_index("a mask of shape {} does not match the array's {}, from axis {}",
                 to_string(mask.shape()), to_string(x.shape()), given.axis);
  return to_device(mask, x.device());
}

/// A mask stands for its places along each of its axes.
std::vector<Places> places_of_mask(const Tensor& x, const Advanced& given) {
  const Tensor mask = checked_mask(x, given);
  const Marks marks{mask};
  std::vector<Places> places;
  places.reserve(mask.rank());
  for (int k = 0; k < mask.rank(); ++k) places.push_back({given.axis + k, marks.places(k)});
  return places;
}

Tensor select_advanced(const Indexed& indexed) {
  const Tensor& x = indexed.part;
  if (indexed.is_one_mask() && indexed.advanced[0].key->rank() == x.rank())
    return Marks{checked_mask(x, indexed.advanced[0])}.chosen(x);
  if (const auto [axis, key] = indexed.advanced[0];
      indexed.advanced.size() == 1 && !is_mask(*key) && axis == indexed.first())
    return gather_along("index", x, axis, *key);
  std::vector<Places> places;
  for (const Advanced& given : indexed.advanced) {
    if (is_mask(*given.key)) {
      std::ranges::move(places_of_mask(x, given), std::back_inserter(places));
    } else {
      places.push_back(places_along("index", x, given.axis, *given.key));
    }
  }
  return gather_broadcast(x, std::move(places), indexed.first());
}

/// `value` is an assigned_value.
void scatter(std::string_view operation, const Indexed& indexed, Combination combination,
             const Tensor& value) {
  const Tensor& x = indexed.part;
  std::vector<Places> marked;
  std::vector<std::pair<int, Tensor>> indices;
  for (const Advanced& given : indexed.advanced) {
    if (is_mask(*given.key)) {
      std::ranges::move(places_of_mask(x, given), std::back_inserter(marked));
    } else {
      indices.emplace_back(given.axis, apart_from(x, *given.key));
    }
  }
  if (const int axis = indexed.is_one_mask() ? indexed.masked_axis_of(value) : -1;
      axis >= 0 && value.shape()[axis] != 1 && value.shape()[axis] != marked[0].values.size())
    detail::reject(operation, "the mask chooses {} places, but the value has {}",
                   marked[0].values.size(), value.shape()[axis]);
  ScatterTarget target{operation, x};
  for (Places& places : marked) target.index(std::move(places));
  for (const auto& [axis, given] : indices) target.index(axis, given);
  std::move(target).write(combination, value, indexed.first(), indexed.is_one_mask());
}

/// Whether it leaves most of a large array alone. On the CPU, counting a mask of whole rows or
/// columns costs little beside a pass over the array.
bool chooses_few_slices(const Tensor& mask, const Tensor& x) {
  return x.device().info().backend == Backend::cpu && x.size() >= 1 << 16 &&
         mask.size() <= x.size() / 16 && host_value<Index>(sum(mask)) <= mask.size() / 16;
}

/// x[mask] = value as a map, if each chosen place gets the same value. That needs no count.
bool try_assigning_alike(const Indexed& indexed, const Operand& value) {
  const Tensor& x = indexed.part;
  const int axis = indexed.advanced[0].axis;
  const int mask_rank = std::max(indexed.advanced[0].key->rank(), 1);
  const int rank = indexed.masked_rank();
  const int own_axis = value.tensor() ? indexed.masked_axis_of(*value.tensor()) : -1;
  if ((own_axis >= 0 && value.tensor()->shape()[own_axis] != 1) ||
      indexed.advanced[0].key->size() == 0)
    return false;

  const Tensor mask = checked_mask(x, indexed.advanced[0]);
  if (chooses_few_slices(mask, x)) return false;
  Tensor given = assigned_value(x, value);
  if (own_axis >= 0) given = given.at(0, own_axis);
  while (given.rank() >= rank && given.shape()[0] == 1) given = given.at(0);
  // With the mask's axes first, the others are the value's.
  Extents sources = mask.shape();
  Extents destinations = mask.shape();
  for (int k = 0; k < mask_rank; ++k) {
    sources[k] = axis + k;
    destinations[k] = k;
  }
  Extents spread = mask.shape();
  while (spread.rank() < x.rank()) spread = spread.with(spread.rank(), 1);
  const Tensor moved = moveaxis(x, sources, destinations);
  if (given.rank() >= rank)
    detail::reject("assign", "a value of shape {} has more than the {} axes that the index leaves",
                   to_string(value.tensor()->shape()), rank);
  moved.assign(where(mask.reshape(spread), given.broadcast_to(moved.shape()), moved));
  return true;
}

Combination combination_of(Elementwise function, Type type) {
  using enum Combination;
  const bool is_bool = type == Type::boolean;
  const auto is = [&](Elementwise on_numbers, Elementwise on_bools) {
    return function == on_numbers || (is_bool && function == on_bools);
  };
  if (is(Elementwise::add, Elementwise::logical_or)) return is_bool ? bit_or : add;
  if (is(Elementwise::multiply, Elementwise::logical_and)) return is_bool ? bit_and : multiply;
  if (function == Elementwise::subtract && !is_bool) return add;
  if (function == Elementwise::minimum && !is_complex(type)) return is_bool ? bit_and : min;
  if (function == Elementwise::maximum && !is_complex(type)) return is_bool ? bit_or : max;
  if (function == Elementwise::bitwise_and && !is_floating(type)) return bit_and;
  if (function == Elementwise::bitwise_or && !is_floating(type)) return bit_or;
  if (is(Elementwise::bitwise_xor, Elementwise::logical_xor) && !is_floating(type)) return bit_xor;
  detail::fail(Error::Kind::unsupported, "{}.at: it has no kernel for an array of {}",
               name_of(function), name_of(type));
}

}  // namespace

Tensor Tensor::operator[](std::span<const Key> keys) const {
  const Indexed selection = select_basic(*this, keys);
  const auto is_integer_key = [](const Key& key) { return std::holds_alternative<Index>(key); };
  if (std::ssize(keys) == rank() && std::ranges::all_of(keys, is_integer_key))
    return element_of(selection.part);
  if (selection.advanced.empty()) return selection.part;
  Recording recording;
  return recording.finish(select_advanced(selection));
}

void Tensor::assign(std::span<const Key> keys, const Operand& value) const {
  const Indexed indexed = select_basic(*this, keys);
  if (indexed.advanced.empty()) return indexed.part.assign(value);
  if (is_read_only_) detail::reject("assign", "the array is read-only");
  Recording recording;
  if (!indexed.is_one_mask() || !try_assigning_alike(indexed, value))
    scatter("assign", indexed, Combination::assign, assigned_value(*this, value));
  recording.finish(*this);
}

void elementwise_at(Elementwise function, const Tensor& x, std::span<const Key> keys,
                    const Operand& value) {
  const std::string operation = fmt::format("{}.at", name_of(function));
  const Combination combination = combination_of(function, x.type());
  // As in NumPy, a number that the array cannot hold is an i64, so adding -1 to a u8 subtracts.
  if (!value.type() && is_integer(x.type()) &&
      std::holds_alternative<std::int64_t>(value.number()) && overflows(value.number(), x.type()))
    return elementwise_at(function, x, keys, {value.number(), Type::i64});
  // The values are cast first, which must not change the result by more than a rounding.
  const Type common = common_type(std::array{Operand{x}, value}, x.device());
  const bool compares = combination == Combination::min || combination == Combination::max;
  if (kind_of(common) != kind_of(x.type()) ||
      (compares && is_integer(common) && common != x.type()))
    detail::fail(Error::Kind::unsupported,
                 "{}: the result is {}, which does not go into an array of {}", operation,
                 name_of(common), name_of(x.type()));
  const Indexed indexed = select_basic(x, keys);
  Recording recording;
  if (indexed.advanced.empty()) {
    indexed.part.assign(elementwise(function, std::array{Operand{indexed.part}, value}));
  } else if (x.type() == Type::e4m3 || x.type() == Type::e5m2 || x.type() == Type::tf32) {
    const Tensor wide = astype(x, Type::f32);
    elementwise_at(function, wide, keys, value);
    x.assign(wide);
  } else {
    const Tensor given = assigned_value(x, value);
    scatter(operation, indexed, combination, function == Elementwise::subtract ? -given : given);
  }
  recording.finish(x);
}

Tensor take(const Tensor& x, const Tensor& indices, std::optional<int> axis) {
  Recording recording;
  const Tensor source = axis ? x : x.reshape({-1});
  const int along = axis_in("take", axis.value_or(0), source.rank());
  return recording.finish(gather_along("take", source, along, indices));
}

Tensor take_along_axis(const Tensor& x, const Tensor& indices, int axis) {
  constexpr std::string_view operation = "take_along_axis";
  const int along = axis_in(operation, axis, x.rank());
  require_integers(operation, indices);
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

}  // namespace headrace
