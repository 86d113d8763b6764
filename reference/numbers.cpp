#include "reference/numbers.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>
#include <numeric>

namespace headrace::reference {
namespace {

/// The widths of a floating type's fields, in bits.
struct Format {
  int exponent;
  int fraction;

  int bias() const { return (1 << (exponent - 1)) - 1; }
};

Format format_of(Type type) {
  switch (real_type(type)) {
    case Type::f64: return {11, 52};
    case Type::f16: return {5, 10};
    case Type::bf16: return {8, 7};
    case Type::tf32: return {8, 10};
    case Type::e5m2: return {5, 2};
    case Type::e4m3: return {4, 3};
    default: return {8, 23};
  }
}

bool is_signed(Type type) { return is_signed_integer(type) || type == Type::i4x2; }

Wide cast_value(Wide value, Type from, Type type) {
  const Real x = value.real();
  if (is_floating(type)) {
    return {rounded(x, type), is_complex(type) ? rounded(value.imag(), type) : 0};
  }
  if (type == Type::boolean) return value != Wide{};
  if (!is_floating(from)) return wrapped(bits_of(x), type);
  // Adding 0 turns -0 into 0.
  return std::isnan(x) ? 0 : std::clamp(std::trunc(x), lowest(type), highest(type)) + 0;
}

}  // namespace

Wide Operand::operator[](const Shape& index) const {
  Index position = 0;
  for (std::size_t back = 1; back <= std::min(shape.size(), index.size()); ++back) {
    const std::size_t axis = shape.size() - back;
    if (shape[axis] != 1) position += index[index.size() - back] * strides[axis];
  }
  return element(position);
}

Index count_of(const Shape& shape) {
  return std::reduce(shape.begin(), shape.end(), Index{1}, std::multiplies{});
}

Shape index_of(Index k, const Shape& shape) {
  Shape index(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0 && k > 0; k /= shape[axis]) {
    index[axis] = k % shape[axis];
  }
  return index;
}

int parts_in(Type type) { return is_complex(type) || is_4_bit(type) ? 2 : 1; }
int part_width(Type type) { return static_cast<int>(8 * size_of(type)) / parts_in(type); }

Real value_of_part(Type type, std::uint64_t bits) {
  if (!is_floating(type)) return wrapped(bits, type);
  const int width = part_width(type);
  const Format format = format_of(type);
  const int fraction_width = width - 1 - format.exponent;
  const std::uint64_t one = std::uint64_t{1} << fraction_width;
  const std::uint64_t fraction = bits & (one - 1);
  const int ones = (1 << format.exponent) - 1;
  const auto exponent = static_cast<int>(bits >> fraction_width) & ones;
  Real size = std::ldexp(static_cast<Real>(fraction + (exponent == 0 ? 0 : one)),
                         std::max(exponent, 1) - format.bias() - fraction_width);
  // e4m3 has no infinity, and uses all but one of those codes for numbers.
  if (exponent == ones && (type != Type::e4m3 || fraction == 7)) {
    size = fraction == 0 ? INFINITY : NAN;
  }
  return (bits >> (width - 1) & 1) != 0 ? -size : size;
}

std::uint64_t part_at(Type type, const std::byte* elements, Index k) {
  const int width = part_width(type);
  std::uint64_t bits = 0;
  std::memcpy(&bits, elements + k * width / 8, std::max(width / 8, 1));
  return width == 4 ? bits >> k % 2 * 4 & 15 : bits;
}

Wide element_at(Type type, const std::byte* elements, Index k) {
  const auto part = [&](Index j) { return value_of_part(type, part_at(type, elements, j)); };
  return is_complex(type) ? Wide{part(2 * k), part(2 * k + 1)} : part(k);
}

Real epsilon_of(Type type) { return real_type(type) == Type::f64 ? DBL_EPSILON : FLT_EPSILON; }

Real lowest(Type type) {
  if (is_floating(type)) return -HUGE_VALL;
  return is_signed(type) ? -std::ldexp(1.0L, part_width(type) - 1) : 0;
}

Real highest(Type type) {
  if (is_floating(type)) return HUGE_VALL;
  return type == Type::boolean ? 1 : std::ldexp(1.0L, part_width(type)) - 1 + lowest(type);
}

Real largest_finite(Type type) {
  if (!is_floating(type)) return highest(type);
  if (type == Type::e4m3) return 448;
  const Format format = format_of(type);
  return std::ldexp(2 - std::ldexp(1.0L, -format.fraction), format.bias());
}

Real spacing_at(Real x, Type type) {
  const Format format = format_of(type);
  return std::ldexp(1.0L, std::max(std::ilogb(x), 1 - format.bias()) - format.fraction);
}

Real rounded(Real x, Type type) {
  if (real_type(type) == Type::f64) return static_cast<double>(x);
  if (real_type(type) == Type::f32) return static_cast<float>(x);
  if (std::isfinite(x)) x = std::rint(x / spacing_at(x, type)) * spacing_at(x, type);
  if (!(std::abs(x) > largest_finite(type))) return x;
  return std::copysign(type == Type::e4m3 ? largest_finite(type) : HUGE_VALL, x);
}

std::uint64_t bits_of(Real whole) {
  if (whole < 0) return static_cast<Index>(std::max(whole, -0x1p63L));
  return static_cast<std::uint64_t>(std::min(whole, 0x1p64L - 1));
}

Real wrapped(std::uint64_t bits, Type type) {
  const int spare = 64 - part_width(type);
  if (is_signed(type)) return static_cast<Real>(static_cast<Index>(bits << spare) >> spare);
  return static_cast<Real>(bits << spare >> spare);
}

Number converted(const Number& number, Type from, Type type) {
  if (from == type) return number;
  Number result{cast_value(number.value, from, type)};
  if (number.slack == 0) return result;
  if (!std::isfinite(number.slack)) return {result.value, HUGE_VALL};
  if (type == Type::boolean) return {result.value, Real(std::abs(number.value) <= number.slack)};
  if (is_complex(type)) {
    return {result.value, number.slack + epsilon_of(type) * std::abs(result.value)};
  }
  for (const Real end : {number.value.real() - number.slack, number.value.real() + number.slack}) {
    const Real other = cast_value(end, from, type).real();
    result.slack = std::fmax(result.slack, std::abs(other - result.value.real()));
  }
  return result;
}

double error_of(Type type, Wide found, const Number& expected, double tolerance) {
  const auto apart = [](Real a, Real b) {
    return a == b || (std::isnan(a) && std::isnan(b)) ? 0 : a - b;
  };
  const Wide want = expected.value;
  const Real distance =
      std::hypot(apart(found.real(), want.real()), apart(found.imag(), want.imag()));
  if (distance == 0 || std::isinf(expected.slack)) return 0;
  if (!is_floating(type)) return distance <= expected.slack ? 0 : INFINITY;
  const Real error = distance / std::max(std::abs(want), 1.01L * expected.slack / tolerance);
  return std::isnan(error) ? INFINITY : static_cast<double>(error);
}

}  // namespace headrace::reference
