#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "bench/problem.hpp"
#include "headrace/timer.hpp"

namespace headrace::cli {

/// The flags of `headrace bench`, as given.
struct BenchOptions {
  Problem problem;  // the fields that need no parsing
  std::string functions;
  std::string precisions = "f32_r";
  std::string n = "128";
  std::string uplo = "U";
  std::array<double, 2> alpha{1, 0};
  std::array<double, 2> beta{0, 0};
  std::string initialization = "hpl";
  std::map<std::string, std::string> operand_types;

  std::string device;
  TimerOptions timer;
  bool peer = false;
  int verify = 0;
  std::string format = "table";
  bool log_function_name = false;
  bool log_datatype = false;
};

/// The rows that the flags ask for.
std::vector<Problem> expand_problems(const BenchOptions& options);

void run_bench(const BenchOptions& options);

}  // namespace headrace::cli
