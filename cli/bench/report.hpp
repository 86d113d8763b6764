#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "bench/bench.hpp"
#include "headrace/device.hpp"

namespace headrace::cli {

struct Errors {
  double host_scalars = 0;
  double device_scalars = 0;
  double tolerance = 0;

  double largest() const { return std::max(host_scalars, device_scalars); }
};

struct PeerResult {
  std::string name;
  double seconds = 0;
  std::optional<double> error = {};
  std::optional<double> trsv_seconds = {};  ///< for tpsv in a suite: the same solve in full storage
};

struct Result {
  Problem problem;
  double seconds = 0;
  double roof_seconds = 0;
  double first_call_seconds = 0;
  Index scratch_bytes = 0;
  std::optional<Errors> errors = {};
  std::optional<PeerResult> peer = {};
};

/// Prints a row in the chosen format, after the format's heading if it is the first.
void print_result(const BenchOptions& options, Device device, const Result& result, bool first);

void print_hipblas_banner();
void print_hipblas_row(const BenchOptions& options, const Result& result);

}  // namespace headrace::cli
