#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bench/bench.hpp"

namespace headrace::cli {

struct ParsedFlags {
  BenchOptions options;  ///< after an error, `functions` is still set if the words had one
  std::string error;
};

struct ReplayOptions {
  /// Reads words as the flags of `headrace bench`.
  std::function<ParsedFlags(const std::vector<std::string>&)> parse;
  // -i and -j, which win over a file's if they are given.
  std::optional<int> samples;
  std::optional<int> warmups;
};

/// Runs the rows of the file that --yaml or --replay names.
void run_replay(const BenchOptions& options, const ReplayOptions& replay);

}  // namespace headrace::cli
