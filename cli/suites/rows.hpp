#pragma once

#include <cstdio>
#include <string>
#include <vector>

#include "bench/bench.hpp"
#include "bench/cache.hpp"
#include "suites/tally.hpp"

namespace headrace::cli {

/// Measures and prints each row, and then stops if any failed or was wrong.
template <class Row, class Runner, class Print>
void run_rows(const BenchOptions& options, const std::vector<Row>& rows, Runner& runner,
              const Print& print) {
  Tally tally;
  const std::vector<CachePolicy> policies = policies_to_run(options, runner.device());
  const std::size_t count = rows.size() * policies.size();
  for (std::size_t place = 0; place < count; ++place) {
    const Row& row = rows[place / policies.size()];
    const CachePolicy policy = policies[place % policies.size()];
    decltype(runner.measure(row, policy)) result;
    try {
      result = runner.measure(row, policy);
    } catch (const std::runtime_error& error) {
      if (options.suite.empty()) throw;
      tally.add_failure(row.name, error);
      continue;
    }
    print(options, runner.device(), row, result, place == tally.failures());
    std::fflush(stdout);
    if (result.is_wrong()) tally.add_wrong(row.name.empty() ? options.functions : row.name);
  }
  tally.finish(runner.device(), count);
}

}  // namespace headrace::cli
