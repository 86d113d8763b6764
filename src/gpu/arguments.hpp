#pragma once

// Turns the operands of a canonical problem into kernel arguments.

#include <array>
#include <cstdint>
#include <cstring>
#include <initializer_list>

#include "core/problems.hpp"
#include "headrace/device.hpp"

namespace headrace::gpu {

inline detail::VectorPlace place_of(const detail::VectorOperand& vector) {
  return {vector.address.offset, vector.step};
}

inline detail::ScalarPlace place_of(const detail::ScalarOperand& scalar, Type type) {
  detail::ScalarPlace place{scalar.address.offset, {}};
  const auto pass = [&]<class Real>(Real re, Real im) {
    const std::array parts{re, im};
    std::memcpy(place.words, parts.data(), sizeof parts);
  };
  if (real_type(type) == Type::f64) {
    pass(scalar.value.real(), scalar.value.imag());
  } else {
    pass(static_cast<float>(scalar.value.real()), static_cast<float>(scalar.value.imag()));
  }
  return place;
}

/// The size of an element if every address is a multiple of it, else the size of its parts.
inline int common_alignment(Backend backend, Type type,
                            std::initializer_list<detail::Address> addresses) {
  Index bits = 0;
  for (const detail::Address& address : addresses) {
    // OpenCL aligns every buffer for its largest type.
    const Index base =
        backend == Backend::opencl ? 0 : reinterpret_cast<std::intptr_t>(address.handle);
    bits |= base + address.offset;
  }
  return static_cast<int>(size_of(bits % size_of(type) == 0 ? type : real_type(type)));
}

}  // namespace headrace::gpu
