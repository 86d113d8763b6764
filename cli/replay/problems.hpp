#pragma once

#include <stdexcept>
#include <vector>

#include "bench/bench.hpp"

namespace headrace::cli::replay {

/// Why a call that is well formed has no row.
struct Skipped : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The rows for flags that name one function that Headrace has, and at most one precision.
/// `expects_illegal_sizes` skips what BLAS itself refuses, which is otherwise an error.
std::vector<Problem> problems_of(BenchOptions flags, double stride_scale,
                                 bool expects_illegal_sizes);

}  // namespace headrace::cli::replay
