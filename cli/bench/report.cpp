#include "bench/report.hpp"

#include <fmt/ranges.h>

#include <cstdio>
#include <vector>

#include "json.hpp"
#include "suites/report.hpp"

namespace headrace::cli {
namespace {

double gb_per_s(const Result& result) {
  return static_cast<double>(true_bytes(result.problem)) / result.seconds / 1e9;
}

/// The fields of the json and csv formats.
Json fields(const BenchOptions& options, Device device, const Result& result) {
  const Problem& problem = result.problem;
  Json row{{"function", function_name(problem)},
           {"precision", precision_name(problem.type)},
           {"device", device.info().id},
           {"uplo", std::string(1, uplo_letter(problem))},
           {"transA", std::string(1, transpose_letter(problem))},
           {"diag", std::string(1, diag_letter(problem))},
           {"m", problem.m},
           {"n", problem.n},
           {"k", problem.k},
           {"kl", problem.kl},
           {"ku", problem.ku},
           {"lda", problem.a().lda},
           {"batch_count", problem.batch_count},
           {"stride_a", problem.a().stride},
           {"stride_x", problem.x().stride},
           {"stride_y", problem.y().stride},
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
  // Null where the peer has no figure, so that every row has the same fields.
  if (options.peer) {
    const PeerResult* peer = result.peer ? &*result.peer : nullptr;
    row["peer"] = peer ? Json(peer->name) : Json();
    row["peer_us"] = peer ? Json(peer->seconds * 1e6) : Json();
    if (result.errors) row["peer_error"] = peer && peer->error ? Json(*peer->error) : Json();
    if (!options.suite.empty()) {
      row["peer_trsv_us"] = peer && peer->trsv_seconds ? Json(*peer->trsv_seconds * 1e6) : Json();
    }
  }
  if (!options.suite.empty()) row["line"] = problem.line;
  row["device_name"] = device.info().name;
  add_cache_fields(row, result.cache);
  return row;
}

void print_table_heading(const BenchOptions& options, const std::vector<Device>& devices,
                         const Result& result) {
  for (const Device device : devices) fmt::print("{} ({}), ", device.info().id, device.info().name);
  fmt::print("{} of {} calls, caches {}\n", options.timer.warm ? "mean" : "median",
             options.timer.samples, options.timer.warm ? "warm" : "evicted");
  if (options.parallel_devices > 0) fmt::print("{:<9} ", "device");
  fmt::print("{:<20} precision options {:<36} {:>11} {:>9} {:>6}", "function", "sizes", "us",
             "GB/s", "roof");
  if (options.peer) {
    fmt::print(" {:>12} {:>8}", (result.peer ? result.peer->name : "peer") + " us", "speedup");
  }
  if (result.errors) fmt::print(" {:>9}", "error");
  fmt::print("{}\n", cache_heading(result.cache));
}

void print_table_row(const BenchOptions& options, Device device, const Result& result) {
  const Problem& problem = result.problem;
  if (options.parallel_devices > 0) fmt::print("{:<9} ", device.info().id);
  fmt::print("{:<20} {:<9} {:<7} {:<36} {:>11.1f} {:>9.1f} {:>6.2f}", function_name(problem),
             precision_name(problem.type), option_letters(problem), sizes_text(problem),
             result.seconds * 1e6, gb_per_s(result), result.roof_seconds / result.seconds);
  if (result.peer) {
    fmt::print(" {:>12.1f} {:>7.2f}x", result.peer->seconds * 1e6,
               result.peer->seconds / result.seconds);
  } else if (options.peer) {
    fmt::print(" {:>12} {:>8}", "-", "-");
  }
  if (result.errors) fmt::print(" {:>9.1e}", result.errors->largest());
  fmt::print("{}{}\n", cache_cells(result.cache, device),
             roof_note(options, true_bytes(problem), result.roof_seconds / result.seconds));
}

}  // namespace

void ResultPrinter::print(const BenchOptions& options, Device device, const Result& result) {
  const std::scoped_lock lock{mutex_};
  const bool first = last_samples_ == 0;
  if (options.format == "json" || options.format == "csv") {
    print_fields(options, fields(options, device, result), first, Quotes::where_needed);
  } else if (options.format == "hipblas") {
    if (first) print_hipblas_banner();
    print_hipblas_row(options, device, result);
  } else {
    // The heading gives the count of calls, which a file's rows may change.
    if (options.timer.samples != last_samples_) print_table_heading(options, devices_, result);
    print_table_row(options, device, result);
  }
  last_samples_ = options.timer.samples;
  std::fflush(stdout);
}

}  // namespace headrace::cli
