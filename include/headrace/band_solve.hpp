#pragma once

// Batches of linear systems with band matrices, on any device. They need no dominant diagonal, and
// write no argument. docs/linalg.md has the rules.

#include "headrace/linalg.hpp"

namespace headrace {

struct BandSolution {
  Tensor x;         ///< NaN where the matrix is singular
  Tensor singular;  ///< a bool for each system: x's shape without the axis
};

/// Solves below[i] x[i - 1] + diagonal[i] x[i] + above[i] x[i + 1] = b[i] along an axis.
///
/// The four broadcast together, but one that has a single axis runs along `axis`. `below` and
/// `above` may lack the element that falls outside the matrix. This does not wait for the device.
HEADRACE_API BandSolution try_solve_tridiagonal(const Tensor& below, const Tensor& diagonal,
                                                const Tensor& above, const Tensor& b,
                                                int axis = -1);

/// Solves A x = b for a square band of any structure, and the vectors of b along an axis.
///
/// A batch of matrices runs along the first of b's other axes, and `axis` is then 1 by default. The
/// rest hold further right sides. With one matrix, only a vector needs no axis.
HEADRACE_API BandSolution try_solve_banded(const Matrix& a, const Tensor& b,
                                           std::optional<int> axis = {});

/// These wait, and throw a LinAlgError that names the first singular system.
HEADRACE_API Tensor solve_tridiagonal(const Tensor& below, const Tensor& diagonal,
                                      const Tensor& above, const Tensor& b, int axis = -1);
HEADRACE_API Tensor solve_banded(const Matrix& a, const Tensor& b, std::optional<int> axis = {});

}  // namespace headrace
