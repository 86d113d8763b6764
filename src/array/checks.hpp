#pragma once

// The checks of axes, shapes and devices that the functions of tensors share.

#include "array/recorder.hpp"

namespace headrace::array {

/// From 0. A negative one counts from the end.
int axis_in(std::string_view operation, Index axis, int rank);

/// A bit for each of the axes, or for all of them. Refuses one that is given twice.
unsigned axis_set(std::string_view operation, const std::optional<Extents>& axes, int rank);

Extents broadcast_shape(std::string_view operation, const Extents& a, const Extents& b);

void require_same_device(std::string_view operation, Device a, Device b);

/// Raises the error of an index out of range, if any on the device has been found since the last
/// call.
void report_bad_indices(Device device);

/// A tensor of this layout whose elements are their own offsets.
Tensor offsets_in(Device device, SharedLayout layout);

/// What assigning the number to the target writes, with no axes. A real loses its fraction in an
/// integer type, and one that is then out of range is refused. It needs a Recording.
Tensor assigned_number(const Tensor& target, const Operand& number);

/// A new tensor with a map of one tensor or number, cast to `type`. It needs a Recording.
Tensor cast_into(Device device, const Operand& value, Type type, SharedLayout layout);

/// A new tensor whose axes lie in memory in the order of x's. It needs a Recording.
Tensor cast_in_order(const Tensor& x, Type type);

/// The same, or x itself if it has that type.
inline Tensor in_type(const Tensor& x, Type type) {
  return x.type() == type ? x : cast_in_order(x, type);
}

}  // namespace headrace::array
