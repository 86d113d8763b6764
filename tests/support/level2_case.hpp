#pragma once

#include <complex>
#include <string>

#include "support/test_operands.hpp"

namespace headrace::testing {

/// One level 2 call, on random data.
struct Case {
  Setting setting = {};
  MatrixSpec a = {};
  Index incx = 1;
  Index incy = 1;
  std::complex<double> alpha = 1;
  std::complex<double> beta = 0;
  bool device_scalars = false;
  bool shared_input = false;  // all the members of a batch have one x
  bool variant = false;       // a triangular product in place; or rank 2, or a conjugated y
  Index shards = 0;           // a product is the sum of those of this many
};

/// The types and alignments that a device is tried with.
struct Coverage {
  std::vector<Type> types;
  std::vector<Index> shifts;
  bool pointers;
};

/// Inside a property: any case with one of these structures and at most `max_n` rows and columns.
Case any_case(const Coverage& coverage, const std::vector<Structure>& structures, Index max_n);
MatrixSpec any_matrix(const std::vector<Structure>& structures, Index max_n);

inline const std::vector every_structure{Structure::general, Structure::general,
                                         Structure::symmetric, Structure::hermitian,
                                         Structure::triangular};

// Each runs the case beside the definition in long double, and describes what is wrong, if
// anything.
std::string product_fault(Queue& queue, const Case& c);
std::string update_fault(Queue& queue, const Case& c);
std::string conversion_fault(Queue& queue, const Case& c, const MatrixSpec& target);

/// Off-diagonal elements are scaled by `scale`. The residual must be as small as substitution's.
std::string solve_fault(Queue& queue, const Case& c, long double scale);

}  // namespace headrace::testing
