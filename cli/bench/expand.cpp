#include <charconv>
#include <cmath>
#include <ranges>

#include "bench/bench.hpp"
#include "failure.hpp"

namespace headrace::cli {
namespace {

// With these limits no count of bytes overflows.
constexpr Index max_size = Index{1} << 28;
constexpr Index max_sizes = 100'000;

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (const auto part : std::views::split(text, separator)) {
    parts.emplace_back(part.begin(), part.end());
  }
  if (parts.empty()) parts.emplace_back();
  return parts;
}

Index parse_size(std::string_view flag, std::string_view text) {
  Index size = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), size);
  if (error != std::errc{} || end != text.end() || size < 0 || size > max_size) {
    stop("{}: '{}' is not a size from 0 to {}", flag, text, max_size);
  }
  return size;
}

/// Sizes and first:last:step ranges, between commas.
std::vector<Index> parse_sizes(std::string_view flag, std::string_view text) {
  std::vector<Index> sizes;
  for (const std::string_view item : split(text, ',')) {
    const std::vector<std::string_view> parts = split(item, ':');
    const Index first = parse_size(flag, parts[0]);
    const Index last = parts.size() > 1 ? parse_size(flag, parts[1]) : first;
    const Index step = parts.size() > 2 ? parse_size(flag, parts[2]) : 1;
    if (parts.size() > 3 || last < first || step == 0) {
      stop("{}: '{}' is not a range first:last:step that rises", flag, item);
    }
    for (Index size = first; size <= last; size += step) {
      if (std::ssize(sizes) == max_sizes) stop("{}: '{}' has over {} sizes", flag, text, max_sizes);
      sizes.push_back(size);
    }
  }
  return sizes;
}

std::complex<double> factor(std::string_view flag, std::array<double, 2> parts, Type type) {
  if (!std::isfinite(parts[0]) || !std::isfinite(parts[1])) stop("{} is not finite", flag);
  // hipblas-bench ignores the imaginary part for a real type.
  return {parts[0], is_complex(type) ? parts[1] : 0};
}

Problem common_fields(const BenchOptions& options) {
  Problem problem = options.problem;
  for (const auto& [flag, step] : {std::pair{"--incx", problem.incx}, {"--incy", problem.incy}}) {
    if (step == 0 || step < -max_size || step > max_size) {
      stop("{}: {} is not a non-zero increment of at most {}", flag, step, max_size);
    }
  }
  if (problem.offset < 0 || problem.offset > max_size) {
    stop("--offset: {} is not from 0 to {}", problem.offset, max_size);
  }
  problem.triangle = options.uplo == "U" ? upper : lower;
  if (options.initialization == "rand_int") problem.initialization = Initialization::rand_int;
  if (options.initialization == "trig_float") problem.initialization = Initialization::trig_float;
  return problem;
}

void check_type(const BenchOptions& options, const Problem& problem) {
  if (problem.routine->hermitian && !is_complex(problem.type)) {
    stop("{} needs a complex precision (-r c or -r z), not {}", problem.routine->name,
         precision_name(problem.type));
  }
  for (const auto& [flag, given] : options.operand_types) {
    if (!given.empty() && parse_precision(given) != problem.type) {
      stop("{}: {} differs from the precision, {}", flag, given, precision_name(problem.type));
    }
  }
}

}  // namespace

std::vector<Problem> expand_problems(const BenchOptions& options) {
  Problem problem = common_fields(options);
  const std::vector<Index> sizes = parse_sizes("-n", options.n);
  std::vector<Problem> problems;
  for (const std::string_view function : split(options.functions, ',')) {
    problem.routine = &find_routine(function);
    for (const std::string_view precision : split(options.precisions, ',')) {
      problem.type = parse_precision(precision);
      check_type(options, problem);
      problem.alpha = factor("--alpha", options.alpha, problem.type);
      problem.beta = factor("--beta", options.beta, problem.type);
      for (const Index n : sizes) {
        problem.n = n;
        problems.push_back(problem);
      }
    }
  }
  return problems;
}

}  // namespace headrace::cli
