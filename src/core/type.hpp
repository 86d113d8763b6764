#pragma once

#include <vector>

#include "headrace/type.hpp"

namespace headrace::detail {

/// e4m3, e5m2, tf32, i4x2 and u4x2. Back ends see only their bits, and the expression language has
/// no names for them.
constexpr bool is_encoded(Type type) { return type >= Type::e4m3; }

/// Every type, or all but f64 and c64.
std::vector<Type> device_types(bool has_fp64);

}  // namespace headrace::detail
