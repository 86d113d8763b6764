#pragma once

// The parts of a product that work on one element for each output. Vectors have the compute type.

#include <span>

#include "core/kernel_types.hpp"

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

struct Elementwise {
  void (*add_diagonals)(const DiagonalSums&);
  void (*store_outputs)(const Outputs&);
};

/// The functions for a matrix of `type`.
Elementwise elementwise_for(Type type);

}  // namespace headrace::cpu
