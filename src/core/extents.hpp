#pragma once

#include <string>
#include <string_view>

#include "headrace/device.hpp"
#include "headrace/extents.hpp"

namespace headrace::detail {

/// As in "[3, 4]".
std::string to_string(const Extents& extents);

/// The size of contiguous elements of this shape. Refuses a negative extent, and overflow.
Index contiguous_bytes(std::string_view operation, Type type, const Extents& shape);

/// The same, but it also refuses more than the device can allocate.
Index allocatable_bytes(const DeviceInfo& info, Type type, const Extents& shape);

/// Last axis fastest. The shape must have passed contiguous_bytes.
Extents contiguous_strides(const Extents& shape);

}  // namespace headrace::detail
