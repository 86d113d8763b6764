#pragma once

#include <complex>
#include <functional>
#include <string>

#include "headrace/headrace.hpp"

namespace headrace::testing {

/// One call of matvec, on random data.
struct ProductCase {
  Type type = Type::f32;
  Index n = 0;
  Triangle triangle = upper;
  Layout layout = column_major;
  bool is_hermitian = true;
  Index incx = 1;
  Index incy = 1;
  Index shift = 0;  // of every operand, in reals
  std::complex<double> alpha = 1;
  std::complex<double> beta = 0;
  bool device_scalars = false;
};

/// Inside a property: any case of one of these types.
ProductCase any_product_case(const std::vector<Type>& types, Index max_n);

/// Runs the case beside the definition in long double. Describes what is wrong, or is empty.
std::string fault_in(Queue& queue, const ProductCase& c);

}  // namespace headrace::testing
