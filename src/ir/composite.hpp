#pragma once

// Functions that no back end has an instruction for.

#include "ir/number.hpp"

namespace headrace::ir {

/// Op::min or Op::max, of booleans too. A NaN wins.
Value extreme(Op op, Value a, Value b);

/// The same, but a NaN loses.
Value extreme_number(Op op, Value a, Value b);

/// Op::floor, ceil, trunc or rint, which leave an integer as it is.
Value rounded(Op op, Value a);

/// To the nearest whole number, and halves away from 0.
Value rounded_away(Value a);

/// Op::bit_not, of a boolean too.
Value complement(Value a);

Value differ(Number a, Number b);
Value has_nan(Number a);
Value has_infinity(Number a);
Value sign_bit(Value a);
Number sign(Number a);
Value sigmoid(Value a);

}  // namespace headrace::ir
