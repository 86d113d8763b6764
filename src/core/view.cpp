#include "headrace/view.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "core/backend.hpp"
#include "core/cache_policy.hpp"
#include "core/extents.hpp"
#include "core/fail.hpp"
#include "core/index_math.hpp"
#include "core/position.hpp"
#include "headrace/array.hpp"

namespace headrace {

using detail::Checked;
using detail::reject;
using detail::to_string;

namespace {

void check_inside_memory(const View& view) {
  const Index element = size_of(view.type());
  Checked lowest = view.byte_offset();
  Checked end = lowest + element;
  for (int axis = 0; axis < view.rank(); ++axis) {
    const Checked reach = Checked{view.shape()[axis] - 1} * view.strides()[axis] * element;
    Checked& moved = view.strides()[axis] < 0 ? lowest : end;
    moved = moved + reach;
  }
  if (lowest.overflowed || end.overflowed || lowest.value < 0 || end.value > view.memory().bytes) {
    reject("View", "shape = {} with strides = {} at byte_offset = {} leaves its memory of {} bytes",
           to_string(view.shape()), to_string(view.strides()), view.byte_offset(),
           view.memory().bytes);
  }
}

void check_address(const View& view) {
  if (!view.memory().handle) reject("View", "the memory is null, but size = {}", view.size());
  const Index position =
      detail::position_of(view.device().impl().info(), view.memory().handle, view.byte_offset());
  const Index alignment = size_of(real_type(view.type()));
  if ((position & (alignment - 1)) != 0) {
    reject("View", "byte_offset = {} gives an address that is not a multiple of {}, as {} needs",
           view.byte_offset(), alignment, name_of(view.type()));
  }
}

}  // namespace

View::View(Memory memory, Type type, Index byte_offset, const Extents& shape,
           const Extents& strides)
    : memory_{std::move(memory)},
      type_{type},
      byte_offset_{byte_offset},
      shape_{shape},
      strides_{strides} {
  if (shape.rank() != strides.rank()) {
    reject("View", "shape = {} and strides = {} differ in rank", to_string(shape),
           to_string(strides));
  }
  detail::require_cache_policy("View", memory_.cache_policy);
  if (detail::contiguous_bytes("View", type, shape) == 0) return;
  check_inside_memory(*this);
  check_address(*this);
}

View View::borrow_pointer(Device device, const void* data, Type type, const Extents& shape,
                          bool read_only) {
  if (!detail::has_pointers(device.impl().info())) {
    reject("borrow", "device = {} has no pointers; give its cl_mem in a Memory",
           device.impl().info().id);
  }
  const Index bytes = detail::contiguous_bytes("borrow", type, shape);
  return {Memory{device, const_cast<void*>(data), bytes, read_only}, type, 0, shape,
          detail::contiguous_strides(shape)};
}

View View::borrow_table(Device device, const void* pointers, Index count, Type type,
                        const Extents& shape, bool read_only) {
  if (!detail::has_pointers(device.impl().info())) {
    detail::fail(Error::Kind::unsupported, "borrow_each: device = {} has no pointers",
                 device.impl().info().id);
  }
  const Index bytes = detail::contiguous_bytes("borrow_each", type, shape);
  const auto with_first = [](Index first, const Extents& rest) {
    std::array<Index, max_rank + 1> values{first};
    std::ranges::copy(rest, values.begin() + 1);
    return Extents{std::span<const Index>{values}.first(rest.rank() + 1)};
  };
  return {Memory{device, const_cast<void*>(pointers), bytes, read_only, {}, true}, type, 0,
          with_first(count, shape), with_first(0, detail::contiguous_strides(shape))};
}

View detail::as_array(const View& elements, Type type) {
  if (elements.type() != type || !elements.is_contiguous()) {
    reject("Array", "elements has type {}, shape {} and strides {}, but must be contiguous {}",
           name_of(elements.type()), to_string(elements.shape()), to_string(elements.strides()),
           name_of(type));
  }
  return elements;
}

View View::transposed() const {
  if (rank() < (memory_.indirect ? 3 : 2)) {
    reject("transposed", "shape = {} has no two axes to exchange", to_string(shape_));
  }
  View result = *this;
  std::swap(result.shape_[rank() - 2], result.shape_[rank() - 1]);
  std::swap(result.strides_[rank() - 2], result.strides_[rank() - 1]);
  return result;
}

Index View::size() const {
  return std::accumulate(shape_.begin(), shape_.end(), Index{1}, std::multiplies{});
}

bool View::is_contiguous() const {
  if (memory_.indirect) return false;
  Index expected = 1;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    if (shape_[axis] > 1 && strides_[axis] != expected) return size() == 0;
    expected *= shape_[axis];
  }
  return true;
}

View View::slice(Index start, Index count, Index step, int axis) const {
  if (axis < 0 || axis >= rank()) reject("slice", "axis = {}, but the rank is {}", axis, rank());
  if (count < 0) reject("slice", "count = {} is negative", count);
  const Index extent = shape_[axis];
  const Checked last = Checked{count - 1} * step + start;
  const auto inside = [&](Index index) { return index >= 0 && index < extent; };
  if (count > 0 && (last.overflowed || !inside(start) || !inside(last.value))) {
    reject("slice", "start = {}, count = {} and step = {} leave an axis of {} elements", start,
           count, step, extent);
  }
  Extents shape = shape_;
  shape[axis] = count;
  if (count == 0 || size() == 0) return {memory_, type_, byte_offset_, shape, strides_};
  if (memory_.indirect && axis == 0) {
    if (step != 1) reject("slice", "step = {}, but a table of pointers takes only 1", step);
    Memory rest = memory_;
    rest.handle = static_cast<void*>(static_cast<void**>(rest.handle) + start);
    return {rest, type_, byte_offset_, shape, strides_};
  }
  Extents strides = strides_;
  if (count > 1) strides[axis] *= step;
  return {memory_, type_, byte_offset_ + start * strides_[axis] * size_of(type_), shape, strides};
}

}  // namespace headrace
