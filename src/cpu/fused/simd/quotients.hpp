#pragma once

// Processors have vectors that divide reals, but none for integers. These give what ir::apply
// does, by way of reals and with no branch, so that loops over them use vectors.

#include <cstdint>
#include <limits>
#include <type_traits>

#include "ir/arithmetic.hpp"

namespace headrace::cpu::fused {

/// The real has 8 or more bits to spare, so rounding never reaches the next integer.
template <class T>
[[gnu::always_inline]] inline T quotient_by_reals(T a, T nonzero) {
  if constexpr (sizeof(T) <= 2) {
    return static_cast<T>(static_cast<int>(static_cast<float>(a) / static_cast<float>(nonzero)));
  } else {
    // The least i32 over -1 wraps to itself.
    const bool wraps =
        std::is_signed_v<T> & (a == std::numeric_limits<T>::min()) & (nonzero == T(-1));
    return static_cast<T>(static_cast<double>(a) / static_cast<double>(wraps ? T{1} : nonzero));
  }
}

/// The reciprocal is too small by more than four roundings can add, so no estimate is too large.
/// The first is short by at most 2^17, and the second by 1.
[[gnu::always_inline]] inline std::uint64_t quotient_by_reals(std::uint64_t a,
                                                              std::uint64_t nonzero) {
  const double reciprocal = (1 - 0x1p-48) / static_cast<double>(nonzero);
  const auto first = static_cast<std::uint64_t>(static_cast<double>(a) * reciprocal);
  const std::uint64_t rest = a - first * nonzero;
  const auto second = static_cast<std::uint64_t>(static_cast<double>(rest) * reciprocal);
  return first + second + (rest - second * nonzero >= nonzero ? 1 : 0);
}

[[gnu::always_inline]] inline std::int64_t quotient_by_reals(std::int64_t a, std::int64_t nonzero) {
  const auto magnitude = [](std::int64_t x) {
    return static_cast<std::uint64_t>(ir::apply(ir::Op::abs, x));
  };
  const std::uint64_t quotient = quotient_by_reals(magnitude(a), magnitude(nonzero));
  return static_cast<std::int64_t>((a ^ nonzero) < 0 ? 0 - quotient : quotient);
}

/// `op` is divide or remainder.
template <ir::Op op, class T>
[[gnu::always_inline]] inline T divide_by_reals(T a, T b) {
  const T divisor = b == 0 ? T{1} : b;
  const T quotient = quotient_by_reals(a, divisor);
  if constexpr (op == ir::Op::divide) return b == 0 ? b : quotient;
  return ir::apply(ir::Op::subtract, a, ir::apply(ir::Op::multiply, quotient, divisor));
}

}  // namespace headrace::cpu::fused
