#pragma once

#include <algorithm>

#include "headrace/type.hpp"

namespace headrace::detail {

/// How one number of an element is stored.
struct PartFormat {
  int bits;
  int exponent_bits = 0;  // 0 for an integer
  int mantissa_bits = 0;

  bool is_real() const { return exponent_bits != 0; }
  Index unit_bytes() const { return std::max(bits / 8, 1); }
};

constexpr PartFormat part_format(Type type) {
  switch (real_type(type)) {
    case Type::f64: return {64, 11, 52};
    case Type::f32: return {32, 8, 23};
    case Type::tf32: return {32, 8, 10};
    case Type::bf16: return {16, 8, 7};
    case Type::f16: return {16, 5, 10};
    case Type::e5m2: return {8, 5, 2};
    case Type::e4m3: return {8, 4, 3};
    default: return {is_4_bit(type) ? 4 : static_cast<int>(8 * size_of(type))};
  }
}

constexpr int parts_of(Type type) { return is_complex(type) || is_4_bit(type) ? 2 : 1; }

}  // namespace headrace::detail
