#pragma once

#include "bench/bench.hpp"

namespace headrace::cli {

/// `headrace bench --suite random`: random fills and constructors.
void run_random_bench(const BenchOptions& options);

}  // namespace headrace::cli
