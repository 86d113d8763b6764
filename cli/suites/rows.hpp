#pragma once

#include <cstdio>
#include <string>
#include <vector>

#include "bench/bench.hpp"
#include "bench/cache.hpp"
#include "failure.hpp"

namespace headrace::cli {

/// Measures and prints each row, and then stops if any failed or was wrong.
template <class Row, class Runner, class Print>
void run_rows(const BenchOptions& options, const std::vector<Row>& rows, Runner& runner,
              const Print& print) {
  std::vector<std::string> wrong;
  std::size_t failed = 0;
  const std::vector<CachePolicy> policies = policies_to_run(options, runner.device());
  const std::size_t count = rows.size() * policies.size();
  for (std::size_t place = 0; place < count; ++place) {
    const Row& row = rows[place / policies.size()];
    const CachePolicy policy = policies[place % policies.size()];
    decltype(runner.measure(row, policy)) result;
    try {
      result = runner.measure(row, policy);
    } catch (const std::runtime_error& error) {
      // One row's failure need not waste the rest of a suite.
      if (options.suite.empty()) throw;
      if (failed++ < 10) fmt::print(stderr, "headrace: {}: {}\n", row.name, error.what());
      continue;
    }
    print(options, runner.device(), row, result, place == failed);
    std::fflush(stdout);
    if (result.is_wrong()) wrong.push_back(row.name.empty() ? options.functions : row.name);
  }
  warn_of_ignored_tuning(runner.device());
  if (!wrong.empty()) stop("wrong result in {} row(s), first in {}", wrong.size(), wrong[0]);
  if (failed > 0) stop("{} of {} rows failed", failed, count);
}

}  // namespace headrace::cli
