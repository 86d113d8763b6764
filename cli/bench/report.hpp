#pragma once

#include <algorithm>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "bench/bench.hpp"
#include "bench/cache.hpp"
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
  CacheResult cache = {};
};

/// Prints rows in the chosen format, under its heading. Threads may share one.
class ResultPrinter {
 public:
  explicit ResultPrinter(std::vector<Device> devices) : devices_{std::move(devices)} {}

  void print(const BenchOptions& options, Device device, const Result& result);

 private:
  std::vector<Device> devices_;
  std::mutex mutex_;
  int last_samples_ = 0;  ///< 0 before the first row
};

void print_hipblas_banner();
void print_hipblas_row(const BenchOptions& options, Device device, const Result& result);

}  // namespace headrace::cli
