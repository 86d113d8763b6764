#pragma once

// What the preludes in kernels/dialect give a device, for the kernel headers that the host
// compiles.

#include <bit>
#include <cmath>
#include <cstdint>

#include "problems/fill.hpp"

#define FUNCTION [[gnu::always_inline, maybe_unused]] inline
#define UNROLL _Pragma("GCC unroll 32")

namespace headrace::host_dialect {

using namespace detail;
using std::fma;
using std::rint;

FUNCTION float as_float(unsigned word) { return std::bit_cast<float>(word); }
FUNCTION unsigned as_uint(float real) { return std::bit_cast<unsigned>(real); }

FUNCTION double as_double(u64 bits) { return std::bit_cast<double>(bits); }
FUNCTION u64 as_ulong(double real) { return std::bit_cast<u64>(real); }

FUNCTION unsigned rotated_left(unsigned word, int bits) { return std::rotl(word, bits); }

FUNCTION unsigned high_product(unsigned a, unsigned b) {
  return static_cast<unsigned>(u64{a} * b >> 32);
}

FUNCTION u64 long_high_product(u64 a, u64 b) {
  return static_cast<u64>(static_cast<__uint128_t>(a) * b >> 64);
}

/// For numbers. std::fmin's care for NaN keeps a loop from using vectors.
template <class Real>
FUNCTION Real fmin(Real a, Real b) {
  return a < b ? a : b;
}

}  // namespace headrace::host_dialect
