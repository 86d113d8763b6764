#pragma once

#include "bench/case.hpp"
#include "blas/problem.hpp"

namespace headrace::cli {

/// The fields that all the problems of the flags share. Stops on a bad one.
Problem common_fields(const BenchOptions& options);

/// Sizes and first:last:step ranges, between commas.
std::vector<Index> parse_sizes(std::string_view flag, std::string_view text);

/// A problem for each combination of the flags.
std::vector<Problem> expand_problems(const BenchOptions& options);

/// The problems of the level 2 suite that the flags leave, with those that share a matrix together.
std::vector<Problem> level2_suite(const BenchOptions& options, const DeviceInfo& device);

Cases blas_cases(const BenchOptions& options, const std::vector<Problem>& problems);

Workload level1_workload(Context& context, const Problem& problem);
Workload level2_workload(Context& context, const Problem& problem);

/// A heading and a row as hipblas-bench prints them.
std::string in_hipblas_format(const BenchOptions& options, Device device, const Problem& problem,
                              const Row& row);

}  // namespace headrace::cli
