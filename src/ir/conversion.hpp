#pragma once

// Conversions to and from the types that are only stored. e4m3, e5m2 and tf32 become operations on
// their bits, so that a back end knows none of them.

#include "ir/number.hpp"

namespace headrace::ir {

/// The type that a back end reads or writes in place of `type`. It has the same size.
Type carrier_of(Type type, bool is_written);

/// What an element of `type` holds, in the type that arithmetic on it is done in. `element` has the
/// carrier's type.
Number from_element(Value element, Type type);

/// The element of `type` for a number, rounded once, in the carrier's type. A complex number needs
/// a complex or boolean type.
Value to_element(Number number, Type type);

/// What an element of `type` would hold of a number.
Number cast(Number number, Type type);

/// An f32 whose cast to `type`, which is no wider, is the number rounded once.
float single_for(double number, Type type);

/// Each part as a boolean, an integer, an f32 or an f64.
Number converted(Number number, Type part);

}  // namespace headrace::ir
