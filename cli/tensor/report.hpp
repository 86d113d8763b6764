#pragma once

#include <optional>

#include "bench/cache.hpp"
#include "tensor/checker.hpp"

namespace headrace::cli {

struct TensorResult {
  double seconds = 0;
  double roof_seconds = 0;
  double first_call_seconds = 0;
  Index scratch_bytes = 0;
  /// With --warm: how long the host takes to hand over one call, and one of the roof's.
  double host_seconds = 0;
  double roof_host_seconds = 0;
  std::optional<Deviation> deviation = {};
  CacheResult cache = {};

  bool is_wrong() const { return deviation && deviation->error > deviation->tolerance; }
};

/// Prints a row in the chosen format, after the format's heading if it is the first.
void print_tensor_result(const BenchOptions& options, Device device, const Task& task,
                         const TensorResult& result, bool first);

}  // namespace headrace::cli
