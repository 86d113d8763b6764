#include "suites/all.hpp"

#include <fmt/ranges.h>

#include <set>

#include "common/device_flag.hpp"
#include "failure.hpp"
#include "random/bench.hpp"
#include "suites/flags.hpp"
#include "tensor/tensor.hpp"

namespace headrace::cli {

void run_all_suites(const BenchOptions& options) {
  if (!options.functions.empty() || !options.precisions.empty() || !options.n.empty() ||
      !options.match.empty())
    stop("-f, -r, -n and --match narrow one suite; with --suite all, use --lines");
  if (options.format == "hipblas") stop("--format hipblas is for BLAS routines");
  std::set<std::string_view> known{level2_lines.begin(), level2_lines.end()};
  known.insert(tensor_lines.begin(), tensor_lines.end());
  known.insert(random_lines.begin(), random_lines.end());
  check_lines(options, std::vector(known.begin(), known.end()));
  const bool has_curand = choose_device(options.device).info().backend == Backend::cuda;

  std::vector<std::string> failures;
  const auto run_suite = [&](const char* name, std::span<const std::string_view> lines,
                             bool has_peer, const auto& run) {
    std::vector chosen(lines.begin(), lines.end());
    std::erase_if(chosen, [&](std::string_view line) { return !list_has(options.lines, line); });
    if (chosen.empty()) return;
    BenchOptions one = options;
    one.suite = name;
    one.lines = fmt::to_string(fmt::join(chosen, ","));
    one.peer = options.peer && has_peer;
    try {
      run(one);
    } catch (const std::runtime_error& error) {
      failures.push_back(fmt::format("{}: {}", name, error.what()));
    }
  };
  run_suite("level2", level2_lines, true, run_bench);
  run_suite("tensor", tensor_lines, false,
            [](const BenchOptions& one) { run_tensor_bench(one, {}); });
  run_suite("random", random_lines, has_curand, run_random_bench);
  if (!failures.empty()) stop("{}", fmt::join(failures, "; "));
}

}  // namespace headrace::cli
