#pragma once

#include <bit>
#include <complex>
#include <concepts>
#include <cstdint>
#include <string_view>

#include "headrace/export.hpp"

namespace headrace {

/// Every size, stride and offset.
using Index = std::int64_t;

/// Element types. c32 is a pair of f32, and c64 a pair of f64. f16, bf16, e4m3, e5m2 and tf32 are
/// only stored: arithmetic on them is done in f32. A boolean is one byte, and true unless it is 0.
/// i4x2 and u4x2 are one byte with two 4-bit integers, the first in its low half.
enum class Type : std::uint8_t {
  f32,
  f64,
  c32,
  c64,
  f16,
  bf16,
  boolean,
  i8,
  i16,
  i32,
  i64,
  u8,
  u16,
  u32,
  u64,
  e4m3,
  e5m2,
  tf32,
  i4x2,
  u4x2
};

/// The bits of an IEEE 754 binary16 number.
struct Float16 {
  std::uint16_t bits;
};

/// The upper half of the bits of a float.
struct BFloat16 {
  std::uint16_t bits;
};

/// The Open Compute Project's 8-bit reals. E4M3 reaches 448, and has NaN but no infinity.
struct Float8E4M3 {
  std::uint8_t bits;
};
struct Float8E5M2 {
  std::uint8_t bits;
};

/// The bits of a float, of which the lowest 13 are 0.
struct TensorFloat32 {
  std::uint32_t bits;
};

struct Int4Pair {
  std::uint8_t bits;
};
struct UInt4Pair {
  std::uint8_t bits;
};

HEADRACE_API std::string_view name_of(Type type);

constexpr bool is_complex(Type type) { return type == Type::c32 || type == Type::c64; }

constexpr bool is_signed_integer(Type type) { return type >= Type::i8 && type <= Type::i64; }
constexpr bool is_unsigned_integer(Type type) { return type >= Type::u8 && type <= Type::u64; }
constexpr bool is_integer(Type type) {
  return is_signed_integer(type) || is_unsigned_integer(type);
}

/// Two integers in one element.
constexpr bool is_4_bit(Type type) { return type == Type::i4x2 || type == Type::u4x2; }

/// Real or complex.
constexpr bool is_floating(Type type) {
  return type != Type::boolean && !is_integer(type) && !is_4_bit(type);
}

/// The type of one part of a complex element; any other type is its own.
constexpr Type real_type(Type type) {
  if (type == Type::c32) return Type::f32;
  return type == Type::c64 ? Type::f64 : type;
}

/// The type that arithmetic on `type` is done in.
constexpr Type compute_type(Type type) {
  return is_floating(type) && type >= Type::f16 ? Type::f32 : type;
}

constexpr Index size_of(Type type) {
  using enum Type;
  switch (type) {
    case boolean:
    case i8:
    case u8:
    case e4m3:
    case e5m2:
    case i4x2:
    case u4x2: return 1;
    case f16:
    case bf16:
    case i16:
    case u16: return 2;
    case f32:
    case i32:
    case u32:
    case tf32: return 4;
    case c64: return 16;
    default: return 8;
  }
}

namespace detail {
constexpr Type type_tag(const float*) { return Type::f32; }
constexpr Type type_tag(const double*) { return Type::f64; }
constexpr Type type_tag(const std::complex<float>*) { return Type::c32; }
constexpr Type type_tag(const std::complex<double>*) { return Type::c64; }
constexpr Type type_tag(const Float16*) { return Type::f16; }
constexpr Type type_tag(const BFloat16*) { return Type::bf16; }
constexpr Type type_tag(const Float8E4M3*) { return Type::e4m3; }
constexpr Type type_tag(const Float8E5M2*) { return Type::e5m2; }
constexpr Type type_tag(const TensorFloat32*) { return Type::tf32; }
constexpr Type type_tag(const Int4Pair*) { return Type::i4x2; }
constexpr Type type_tag(const UInt4Pair*) { return Type::u4x2; }

template <std::integral Integer>
  requires(sizeof(Integer) <= 8)
constexpr Type type_tag(const Integer*) {
  if (std::same_as<Integer, bool>) return Type::boolean;
  const Type smallest = std::signed_integral<Integer> ? Type::i8 : Type::u8;
  return static_cast<Type>(static_cast<int>(smallest) + std::countr_zero(sizeof(Integer)));
}
}  // namespace detail

template <class T>
concept Element = requires(const T* element) { detail::type_tag(element); };

template <Element T>
inline constexpr Type type_of = detail::type_tag(static_cast<const T*>(nullptr));

}  // namespace headrace
