#pragma once

// `headrace bench` for maps, reductions, scans, pooling and convolution.

#include <string>
#include <vector>

#include "bench/bench.hpp"

namespace headrace::cli {

/// The flags that only these have, as given.
struct TensorOptions {
  std::string expr = {};
  std::vector<std::string> inputs = {};
  std::vector<std::string> outputs = {};
  std::string axes = {};
  bool exclusive = false;
  std::string pool = "max";
  std::string window = "2";
  std::string stride = {};
  std::string padding = "0";
  std::string dilation = "1";
  Index groups = 1;
};

bool asks_for_tensors(const BenchOptions& options);

void run_tensor_bench(const BenchOptions& options, const TensorOptions& tensor);

}  // namespace headrace::cli
