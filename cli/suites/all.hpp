#pragma once

#include "bench/bench.hpp"

namespace headrace::cli {

/// Every line of every suite, or those of --lines, each with the peer that it has.
void run_all_suites(const BenchOptions& options);

}  // namespace headrace::cli
