#pragma once

// Operands as host pointers, and arithmetic that treats real and complex elements alike.

#include <complex>
#include <cstddef>
#include <cstring>
#include <type_traits>

#include "cpu/narrow.hpp"
#include "problems/level2.hpp"

namespace headrace::cpu {

template <class T>
using RealOf = decltype(std::real(T{}));

/// How many reals make one element.
template <class T>
inline constexpr Index parts_in = is_complex(type_of<T>) ? 2 : 1;

/// Calls `function` with a value of the type that arithmetic on `type` is done in.
template <class Function>
void with_type(Type type, Function&& function) {
  switch (type) {
    case Type::f64: return function(double{});
    case Type::c32: return function(std::complex<float>{});
    case Type::c64: return function(std::complex<double>{});
    default: return function(float{});
  }
}

/// Calls `function` with a value of `type` itself.
template <class Function>
void with_stored_type(Type type, Function&& function) {
  switch (type) {
    case Type::f16: return function(Float16{});
    case Type::bf16: return function(BFloat16{});
    default: return with_type(type, function);
  }
}

template <class T>
T* pointer_to(detail::Address address, Index member = 0) {
  void* const block =
      address.indirect ? static_cast<void**>(address.handle)[member] : address.handle;
  return reinterpret_cast<T*>(static_cast<std::byte*>(block) + address.offset +
                              member * address.member_stride);
}

template <class T>
T value_of(const detail::ScalarOperand& scalar, Index member) {
  if (scalar.address.handle) return *pointer_to<T>(scalar.address, member);
  if constexpr (parts_in<T> == 2) {
    return static_cast<T>(scalar.value);
  } else {
    return static_cast<T>(scalar.value.real());
  }
}

template <class T>
T conjugate_if(bool wanted, T value) {
  if constexpr (parts_in<T> == 2) {
    return wanted ? std::conj(value) : value;
  } else {
    return value;
  }
}

/// The textbook product, as BLAS has it. std::complex's own calls a function to rescue infinities.
template <class T>
T multiply(T a, T b) {
  if constexpr (parts_in<T> == 2) {
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
  } else {
    return a * b;
  }
}

template <class T>
void clear(T* elements, Index count) {
  std::memset(static_cast<void*>(elements), 0, static_cast<std::size_t>(count) * sizeof(T));
}

/// Elements [first, first + count) of a vector, side by side and wide.
template <class Stored>
void gather(const Stored* vector, Index step, Index first, Index count, Wide<Stored>* target) {
  if (step == 1) {
    for (Index k = 0; k < count; ++k) target[k] = widen(vector[first + k]);
  } else {
    for (Index k = 0; k < count; ++k) target[k] = widen(vector[(first + k) * step]);
  }
}

}  // namespace headrace::cpu
