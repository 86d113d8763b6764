#pragma once

// e4m3, e5m2 and tf32 in terms of primitive operations, so that a back end knows none of them.

#include "expr/graph.hpp"

namespace headrace::expr {

/// The type that a back end reads or writes in place of `type`. It has the same size.
Type carrier_of(Type type, bool is_written);

/// The f32 that an element of `type` holds.
Value decoded(Value element, Type type);

/// The element of `type` nearest to an f32, with ties to even.
Value encoded(Value real, Type type);

}  // namespace headrace::expr
