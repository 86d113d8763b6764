#pragma once

#include <cstdio>
#include <string>
#include <vector>

#include "bench/bench.hpp"
#include "failure.hpp"

namespace headrace::cli {

/// Measures and prints each row, and then stops if any failed or was wrong.
template <class Row, class Runner, class Print>
void run_rows(const BenchOptions& options, const std::vector<Row>& rows, Runner& runner,
              const Print& print) {
  std::vector<std::string> wrong;
  std::size_t failed = 0;
  for (std::size_t place = 0; place < rows.size(); ++place) {
    const Row& row = rows[place];
    decltype(runner.measure(row)) result;
    try {
      result = runner.measure(row);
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
  if (!wrong.empty()) stop("wrong result in {} row(s), first in {}", wrong.size(), wrong[0]);
  if (failed > 0) stop("{} of {} rows failed", failed, rows.size());
}

}  // namespace headrace::cli
