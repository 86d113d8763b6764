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
  std::string precisions;  // here and in the sizes, empty means not given
  std::string m;
  std::string n;
  std::string k;
  std::string kl;
  std::string ku;
  std::string uplo = "U";
  std::string transposes = "N";
  std::string diagonals = "N";
  std::array<double, 2> alpha{1, 0};
  std::array<double, 2> beta{0, 0};
  std::string initialization = "hpl";
  std::map<std::string, std::string> operand_types;

  std::string suite;
  std::string lines;
  std::string match;
  double array_mib = 0;  // 0 is the device's default
  double min_mb = 0;

  std::string yaml;
  std::string log;  // --replay

  std::string device;
  int parallel_devices = 0;  // 0 is --device alone
  std::string cache;
  TimerOptions timer;
  bool peer = false;
  double peer_ms = 2000;
  int verify = 0;
  Index verify_sample = 0;
  std::string format = "table";
  bool log_function_name = false;
  bool log_datatype = false;

  bool compares_policies() const { return cache == "all"; }
  bool reads_file() const { return !yaml.empty() || !log.empty(); }
  /// Rows that the user did not name one by one go on past one that cannot run.
  bool keeps_going() const { return !suite.empty() || reads_file(); }
};

/// A file can give each row its own counts of calls.
struct TimedProblem {
  Problem problem;
  TimerOptions timer;
};

/// The rows that the flags ask for.
std::vector<Problem> expand_problems(const BenchOptions& options);

/// The rows of the level 2 speed table that the flags leave, with those that share a matrix
/// together.
std::vector<Problem> level2_suite(const BenchOptions& options, const DeviceInfo& device);

/// Times and prints the rows, on each device that the flags choose.
void run_problems(const BenchOptions& options, const std::vector<TimedProblem>& rows);

void run_bench(const BenchOptions& options);

}  // namespace headrace::cli
