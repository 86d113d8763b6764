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

/// Python's divmod: the quotient is rounded down, and the remainder has the divisor's sign. An
/// integer divisor of 0 gives 0 for both. With an infinity the quotient is a / b, as the Array API
/// prefers.
struct Division {
  Value quotient;
  Value remainder;
};

Division floor_division(Value a, Value b);

/// It wraps round. With a negative exponent it is the ratio, cut towards 0.
Value integer_power(Value base, Value exponent);

/// log(exp(a) + exp(b))
Value log_add_exp(Value a, Value b);

/// The next real of `type` from a towards b, which `type` holds. A narrow type needs a cast
/// afterwards.
Value next_after(Value a, Value b, Type type);

}  // namespace headrace::ir
