#pragma once

// The canonical problems: what is left of a call after `ops` has checked it. All are column-major.

#include <complex>

#include "core/kernel_types.hpp"
#include "headrace/timer.hpp"
#include "headrace/type.hpp"

namespace headrace::detail {

struct Address {
  void* handle = nullptr;
  Index offset = 0;  // in bytes
};

struct VectorOperand {
  Address address;
  Index step = 1;
};

/// On the device if its address has a handle, else `value`.
struct ScalarOperand {
  Address address = {};
  std::complex<double> value = {};
};

/// y = alpha * (R x + C'x + D x) + beta * y; see kernels/level2/product_terms.h.
struct Product {
  Type type;
  Shape shape;
  ProductTerms terms;
  Index outputs;
  Address a;
  VectorOperand x;
  VectorOperand y;
  ScalarOperand alpha;
  ScalarOperand beta;
};

inline constexpr Index roof_block_bytes = 16;
inline constexpr unsigned roof_fill_multiplier = 0x9E3779B1;

/// A plain pass over whole allocations. A read sets the first word of `target` to 1 if some block
/// of `source` is all ones. A fill sets word w of `target` to w * roof_fill_multiplier.
struct RoofPass {
  Traffic traffic;
  Index blocks;
  void* source;
  void* target;
};

}  // namespace headrace::detail
