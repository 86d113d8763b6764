#pragma once

#include <cmath>
#include <vector>

/// The largest eigenvalue, by bisection. beside[k] lies between diagonal[k - 1] and diagonal[k].
inline double largest_of_tridiagonal(const std::vector<double>& diagonal,
                                     const std::vector<double>& beside) {
  double high = 0;
  for (std::size_t k = 0; k < diagonal.size(); ++k) high += std::abs(diagonal[k]) + 2 * beside[k];
  double low = -high;
  for (int turn = 0; turn < 80; ++turn) {
    // All the eigenvalues are below `middle` if middle - T has only positive pivots.
    const double middle = (low + high) / 2;
    double pivot = INFINITY;
    for (std::size_t k = 0; k < diagonal.size() && pivot > 0; ++k)
      pivot = middle - diagonal[k] - beside[k] * beside[k] / pivot;
    (pivot > 0 ? high : low) = middle;
  }
  return high;
}
