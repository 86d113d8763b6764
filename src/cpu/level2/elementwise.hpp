#pragma once

// The parts of a product that work on one element for each output. Vectors have the compute type.

#include <span>

#include "problems/kernel_types.hpp"

namespace headrace::cpu {

/// f(a[k*step + curve*k(k-1)/2]) * x[k]: the terms from one diagonal of a matrix.
struct DiagonalTerms {
  Index rule;  // f, a DIAGONAL_* other than DIAGONAL_NONE
  const void* a;
  const void* x;
};

/// Adds the terms of each diagonal to sums[k].
struct DiagonalSums {
  std::span<const DiagonalTerms> diagonals;
  Index step;
  Index curve;
  void* sums;
  Index count;
};

/// y[k*step] = alpha * sums[k] + beta * y[k*step]. beta = 0 does not read y.
struct Outputs {
  const void* alpha;
  const void* beta;
  const void* sums;
  void* y;
  Index step;
  bool narrow;  // y has the matrix's type
  Index count;
};

/// A whole product for `count` outputs of a band that keeps 2 or 3 elements for each column, in one
/// pass with no sums in memory. It reads A as far as the next output's terms. y is contiguous, and
/// may be x.
struct NarrowBand {
  std::span<const DiagonalTerms> diagonals;
  Index step;
  const void* alpha;
  const void* beta;
  void* y;
  Index count;  // a multiple of narrow_band_unit, and not 0
};

inline constexpr Index narrow_band_unit = 64;

struct Elementwise {
  void (*add_diagonals)(const DiagonalSums&);
  void (*store_outputs)(const Outputs&);
  void (*multiply_narrow_band)(const NarrowBand&);  // null for f16 and bf16
};

/// The functions for a matrix of `type`.
Elementwise elementwise_for(Type type);

}  // namespace headrace::cpu
