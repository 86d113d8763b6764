#pragma once

// SciPy's special functions of real tensors, which fuse as other element-wise functions do.
// Integers become the device's widest real. docs/libraries.md has their meaning and accuracy.
//
//     digamma entr erf erfc erfinv expit gammaln logit ndtr ndtri    of one tensor
//     rel_entr xlogy                                                 of two operands

#include "headrace/elementwise.hpp"

namespace headrace::special {

HEADRACE_UNARY_SPECIAL_FUNCTIONS(HEADRACE_DEFINE_UNARY)
HEADRACE_BINARY_SPECIAL_FUNCTIONS(HEADRACE_DEFINE_BINARY)

}  // namespace headrace::special
