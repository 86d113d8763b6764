#include "bench/report.hpp"

#include <fmt/ranges.h>

#include <cstdio>
#include <vector>

#include "json.hpp"

namespace headrace::cli {
namespace {

double gb_per_s(const Result& result) {
  return static_cast<double>(true_bytes(result.problem)) / result.seconds / 1e9;
}

/// The fields of the json and csv formats.
Json fields(const BenchOptions& options, Device device, const Result& result) {
  const Problem& problem = result.problem;
  Json row{{"function", problem.routine->name},
           {"precision", precision_name(problem.type)},
           {"device", device.info().id},
           {"uplo", std::string(1, uplo_letter(problem))},
           {"n", problem.n},
           {"incx", problem.incx},
           {"incy", problem.incy},
           {"offset", problem.offset},
           {"alpha", problem.alpha.real()},
           {"alphai", problem.alpha.imag()},
           {"beta", problem.beta.real()},
           {"betai", problem.beta.imag()},
           {"warm", options.timer.warm},
           {"bytes", true_bytes(problem)},
           {"us", result.seconds * 1e6},
           {"gb_per_s", gb_per_s(result)},
           {"roof_us", result.roof_seconds * 1e6},
           {"roof_fraction", result.roof_seconds / result.seconds},
           {"scratch_bytes", result.scratch_bytes},
           {"first_call_us", result.first_call_seconds * 1e6}};
  if (result.errors) {
    row["error"] = result.errors->largest();
    row["tolerance"] = result.errors->tolerance;
  }
  if (result.peer) {
    row["peer"] = result.peer->name;
    row["peer_us"] = result.peer->seconds * 1e6;
    if (result.peer->error) row["peer_error"] = *result.peer->error;
  }
  return row;
}

// No field holds a comma, a quote or a user's text.
void print_csv(const Json& row, bool first) {
  std::vector<std::string> names;
  std::vector<std::string> values;
  for (const auto& [name, value] : row.items()) {
    names.push_back(name);
    values.push_back(value.is_string() ? value.get<std::string>() : value.dump());
  }
  if (first) fmt::print("{}\n", fmt::join(names, ","));
  fmt::print("{}\n", fmt::join(values, ","));
}

void print_table_heading(const BenchOptions& options, Device device, const Result& result) {
  fmt::print("{} ({}), {} of {} calls, caches {}\n", device.info().id, device.info().name,
             options.timer.warm ? "mean" : "median", options.timer.samples,
             options.timer.warm ? "warm" : "evicted");
  fmt::print("function  precision  uplo {:>8} {:>11} {:>9} {:>6}", "n", "us", "GB/s", "roof");
  if (result.peer) fmt::print(" {:>12} {:>8}", result.peer->name + " us", "speedup");
  if (result.errors) fmt::print(" {:>9}", "error");
  fmt::print("\n");
}

void print_table_row(const Result& result) {
  const Problem& problem = result.problem;
  fmt::print("{:<9} {:<10} {:<4} {:>8} {:>11.1f} {:>9.1f} {:>6.2f}", problem.routine->name,
             precision_name(problem.type), uplo_letter(problem), problem.n, result.seconds * 1e6,
             gb_per_s(result), result.roof_seconds / result.seconds);
  if (result.peer) {
    fmt::print(" {:>12.1f} {:>7.2f}x", result.peer->seconds * 1e6,
               result.peer->seconds / result.seconds);
  }
  if (result.errors) fmt::print(" {:>9.1e}", result.errors->largest());
  fmt::print("\n");
}

}  // namespace

void print_result(const BenchOptions& options, Device device, const Result& result, bool first) {
  if (options.format == "json") {
    fmt::print("{}\n", to_line(fields(options, device, result)));
  } else if (options.format == "csv") {
    print_csv(fields(options, device, result), first);
  } else if (options.format == "hipblas") {
    if (first) print_hipblas_banner();
    print_hipblas_row(options, result);
  } else {
    if (first) print_table_heading(options, device, result);
    print_table_row(result);
  }
  std::fflush(stdout);
}

}  // namespace headrace::cli
