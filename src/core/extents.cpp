#include "core/extents.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/fail.hpp"
#include "core/index_math.hpp"

namespace headrace {

Extents::Extents(std::span<const Index> values) : rank_{static_cast<int>(values.size())} {
  if (values.size() > max_rank) {
    detail::reject("Extents", "rank = {}, but the limit is {}", values.size(), max_rank);
  }
  std::ranges::copy(values, values_.begin());
}

Extents Extents::with(int axis, Index value) const {
  std::array<Index, max_rank + 1> values{};
  *std::copy_n(begin(), axis, values.begin()) = value;
  std::copy(begin() + axis, end(), values.begin() + axis + 1);
  return Extents{std::span<const Index>{values}.first(rank_ + 1)};
}

Extents Extents::without(int axis) const {
  Extents rest = *this;
  *std::copy(begin() + axis + 1, end(), rest.values_.begin() + axis) = 0;
  --rest.rank_;
  return rest;
}

namespace detail {

std::string to_string(const Extents& extents) {
  return fmt::format("[{}]", fmt::join(extents, ", "));
}

Index contiguous_bytes(std::string_view operation, Type type, const Extents& shape) {
  // Empty axes count as 1 here, so that the strides of an empty array fit too.
  Checked bytes = size_of(type);
  bool empty = false;
  for (const Index extent : shape) {
    if (extent < 0) reject(operation, "shape = {} has a negative extent", to_string(shape));
    bytes = bytes * std::max<Index>(extent, 1);
    empty |= extent == 0;
  }
  if (bytes.overflowed) {
    reject(operation, "shape = {} of {} overflows a 64-bit size", to_string(shape), name_of(type));
  }
  return empty ? 0 : bytes.value;
}

Index allocatable_bytes(const DeviceInfo& info, Type type, const Extents& shape) {
  const Index bytes = contiguous_bytes("allocate", type, shape);
  if (bytes > info.max_allocation_bytes) {
    fail(Error::Kind::out_of_memory, "allocate: shape = {} of {} needs {} bytes, but {} allows {}",
         to_string(shape), name_of(type), bytes, info.id, info.max_allocation_bytes);
  }
  return bytes;
}

Extents contiguous_strides(const Extents& shape) {
  Extents strides = shape;
  Index stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= std::max<Index>(shape[axis], 1);
  }
  return strides;
}

}  // namespace detail
}  // namespace headrace
