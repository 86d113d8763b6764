#include <cmath>

#include "core/fail.hpp"
#include "core/part_format.hpp"
#include "headrace/tensor_functions.hpp"

namespace headrace {

FloatInfo finfo(Type type) {
  if (!is_floating(type))
    detail::fail(Error::Kind::wrong_type, "finfo: {} is not real or complex", name_of(type));
  const detail::PartFormat format = detail::part_format(type);
  const int bias = (1 << (format.exponent_bits - 1)) - 1;
  const double eps = std::ldexp(1.0, -format.mantissa_bits);
  // e4m3 has no infinity: its top exponent holds numbers, apart from one NaN.
  const double max =
      type == Type::e4m3 ? std::ldexp(2 - 2 * eps, bias + 1) : std::ldexp(2 - eps, bias);
  return {real_type(type), format.bits, eps, max, -max, std::ldexp(1.0, 1 - bias)};
}

IntegerInfo iinfo(Type type) {
  if (!is_integer(type))
    detail::fail(Error::Kind::wrong_type, "iinfo: {} is not an integer type", name_of(type));
  const int bits = detail::part_format(type).bits;
  const bool has_sign = is_signed_integer(type);
  const std::uint64_t max = UINT64_MAX >> (64 - bits + int{has_sign});
  return {type, bits, max, has_sign ? -static_cast<std::int64_t>(max) - 1 : 0};
}

}  // namespace headrace
