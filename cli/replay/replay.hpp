#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "blas/family.hpp"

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

/// The problems for flags that name one function that Headrace has, and at most one precision.
/// `expects_illegal_sizes` skips what BLAS itself refuses, which is otherwise an error.
std::vector<Problem> problems_of(BenchOptions options, double stride_scale,
                                 bool expects_illegal_sizes);

/// Runs the calls of the file that --yaml or --replay names.
void run_replay(const BenchOptions& options, const ReplayOptions& replay);

}  // namespace headrace::cli
