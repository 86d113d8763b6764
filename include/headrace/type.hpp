#pragma once

#include <complex>
#include <cstdint>
#include <string_view>

#include "headrace/export.hpp"

namespace headrace {

/// Every size, stride and offset.
using Index = std::int64_t;

/// Element types. c32 is a pair of f32, and c64 a pair of f64. f16 and bf16 are only stored:
/// arithmetic on them is done in f32.
enum class Type : std::uint8_t { f32, f64, c32, c64, f16, bf16 };

/// The bits of an IEEE 754 binary16 number.
struct Float16 {
  std::uint16_t bits;
};

/// The upper half of the bits of a float.
struct BFloat16 {
  std::uint16_t bits;
};

HEADRACE_API std::string_view name_of(Type type);

constexpr bool is_complex(Type type) { return type == Type::c32 || type == Type::c64; }

/// The type of one part of a complex element; any other type is its own.
constexpr Type real_type(Type type) {
  if (type == Type::c32) return Type::f32;
  return type == Type::c64 ? Type::f64 : type;
}

/// The type that arithmetic on `type` is done in.
constexpr Type compute_type(Type type) {
  return type == Type::f16 || type == Type::bf16 ? Type::f32 : type;
}

constexpr Index size_of(Type type) {
  if (type != compute_type(type)) return 2;
  const Index part = real_type(type) == Type::f32 ? 4 : 8;
  return is_complex(type) ? 2 * part : part;
}

namespace detail {
constexpr Type type_tag(const float*) { return Type::f32; }
constexpr Type type_tag(const double*) { return Type::f64; }
constexpr Type type_tag(const std::complex<float>*) { return Type::c32; }
constexpr Type type_tag(const std::complex<double>*) { return Type::c64; }
constexpr Type type_tag(const Float16*) { return Type::f16; }
constexpr Type type_tag(const BFloat16*) { return Type::bf16; }
}  // namespace detail

template <class T>
concept Element = requires(const T* element) { detail::type_tag(element); };

template <Element T>
inline constexpr Type type_of = detail::type_tag(static_cast<const T*>(nullptr));

}  // namespace headrace
