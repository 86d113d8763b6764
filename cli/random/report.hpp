#pragma once

#include <optional>

#include "bench/cache.hpp"
#include "random/checker.hpp"

namespace headrace::cli {

struct FillResult {
  double seconds = 0;
  double roof_seconds = 0;
  std::vector<double> curand_seconds = {};  ///< for each of curand_engines, or empty
  std::uint64_t checksum = 0;
  std::optional<Comparison> comparison = {};
  CacheResult cache = {};

  bool is_wrong() const { return comparison && comparison->wrong > 0; }
};

/// Prints a row in the chosen format, after the format's heading if it is the first.
void print_fill_result(const BenchOptions& options, Device device, const Fill& fill,
                       const FillResult& result, bool first);

}  // namespace headrace::cli
