#include "headrace/view.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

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
    if (view.strides()[axis] < 0) {
      lowest = lowest + reach;
    } else {
      end = end + reach;
    }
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
      detail::position_of(view.device().info(), view.memory().handle, view.byte_offset());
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
  if (!detail::has_pointers(device.info())) {
    reject("borrow", "device = {} has no pointers; give its cl_mem in a Memory", device.info().id);
  }
  const Index bytes = detail::contiguous_bytes("borrow", type, shape);
  return {Memory{device, const_cast<void*>(data), bytes, read_only}, type, 0, shape,
          detail::contiguous_strides(shape)};
}

View View::borrow_table(Device device, const void* pointers, Index count, Type type,
                        const Extents& shape, bool read_only) {
  if (!detail::has_pointers(device.info())) {
    detail::fail(Error::Kind::unsupported, "borrow_each: device = {} has no pointers",
                 device.info().id);
  }
  const Index bytes = detail::contiguous_bytes("borrow_each", type, shape);
  return {Memory{device, const_cast<void*>(pointers), bytes, read_only, {}, true}, type, 0,
          shape.with(0, count), detail::contiguous_strides(shape).with(0, 0)};
}

View detail::as_array(const View& elements, Type type) {
  if (elements.type() != type || !elements.is_contiguous()) {
    reject("Array", "elements has type {}, shape {} and strides {}, but must be contiguous {}",
           name_of(elements.type()), to_string(elements.shape()), to_string(elements.strides()),
           name_of(type));
  }
  return elements;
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

}  // namespace headrace
