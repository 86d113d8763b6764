#pragma once

// SciPy's special functions of an f32 or an f64, with its values at poles and outside domains.

#include "ir/graph.hpp"

namespace headrace::ir {

Value erfinv(Value x);

/// The standard normal distribution function, and its inverse.
Value ndtr(Value x);
Value ndtri(Value p);

/// log |gamma(x)|, and its derivative.
Value gammaln(Value x);
Value digamma(Value x);

/// 1 / (1 + exp(-x)), and its inverse.
Value expit(Value x);
Value logit(Value p);

/// x log y, -x log x and x log(x / y). Each is 0 where x is.
Value xlogy(Value x, Value y);
Value entr(Value x);
Value rel_entr(Value x, Value y);

}  // namespace headrace::ir
