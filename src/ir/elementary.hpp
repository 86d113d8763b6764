#pragma once

// The elementary functions of complex numbers, in terms of those of reals.

#include "ir/number.hpp"

namespace headrace::ir {

/// One of sqrt, rint, the exponentials and logarithms, and the trigonometric and hyperbolic
/// functions, of either kind of number; or any other function of one real.
Number elementary(Op op, Number a);

Number power(Number base, Number exponent);

}  // namespace headrace::ir
