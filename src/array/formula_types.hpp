#pragma once

// For functions that are a formula of others: the types that they compute in and give.

#include "array/recorder.hpp"
#include "headrace/tensor_functions.hpp"

namespace headrace::array {

void refuse_complex(std::string_view operation, const Tensor& x);

/// The real or complex type that the operands meet in. Integers become the device's widest real.
Type floating_type(std::string_view operation, std::span<const Operand> operands);

inline Type floating_type(std::string_view operation, const Tensor& x) {
  return floating_type(operation, std::array<Operand, 1>{x});
}

/// x in the type that arithmetic on `type` is done in.
Tensor with_compute_type(const Tensor& x, Type type);

/// x as a function's result of this type: with no axes, it is a scalar.
Tensor narrowed(const Tensor& x, Type type);

/// Records formula() as one call. Its intermediates are gone before any work starts.
template <class Formula>
Tensor as_one_call(const Formula& formula) {
  Recording recording;
  Tensor result = formula();
  return recording.finish(std::move(result));
}

}  // namespace headrace::array
