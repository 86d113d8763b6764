#pragma once

// hipblas-bench's own counts, for its format only. Many are not what a call really does.

#include "bench/problem.hpp"

namespace headrace::cli {

double hipblas_flops(const Problem& problem);
double hipblas_bytes(const Problem& problem);

}  // namespace headrace::cli
