#include "bench/flags.hpp"

#include <cctype>
#include <charconv>
#include <cmath>
#include <ranges>

#include "failure.hpp"

namespace headrace::cli {
namespace {

constexpr Index max_sizes = 100'000;

Index parse_size(std::string_view flag, std::string_view text) {
  Index size = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), size);
  if (error != std::errc{} || end != text.end() || size < 0 || size > max_size) {
    stop("{}: '{}' is not a size from 0 to {}", flag, text, max_size);
  }
  return size;
}

std::complex<double> factor(std::string_view flag, std::array<double, 2> parts) {
  if (!std::isfinite(parts[0]) || !std::isfinite(parts[1])) stop("{} is not finite", flag);
  return {parts[0], parts[1]};
}

}  // namespace

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (const auto part : std::views::split(text, separator)) {
    parts.emplace_back(part.begin(), part.end());
  }
  if (parts.empty()) parts.emplace_back();
  return parts;
}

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

std::vector<int> parse_letters(std::string_view flag, std::string_view text,
                               std::string_view letters) {
  std::vector<int> places;
  for (const std::string_view item : split(text, ',')) {
    const std::size_t place =
        item.size() != 1
            ? std::string_view::npos
            : letters.find(static_cast<char>(std::toupper(static_cast<unsigned char>(item[0]))));
    if (place == std::string_view::npos) {
      stop("{}: '{}' is not one of the letters {}", flag, item, letters);
    }
    places.push_back(static_cast<int>(place));
  }
  return places;
}

Problem common_fields(const BenchOptions& options) {
  Problem problem = options.problem;
  for (const auto& [flag, step] : {std::pair{"--incx", problem.incx}, {"--incy", problem.incy}}) {
    if (step == 0 || step < -max_size || step > max_size) {
      stop("{}: {} is not a non-zero increment of at most {}", flag, step, max_size);
    }
  }
  for (const auto& [flag, count] : {std::pair{"--offset", problem.offset},
                                    {"--batch_count", problem.batch_count},
                                    {"--lda", problem.lda.value_or(0)}}) {
    if (count < 0 || count > max_size) stop("{}: {} is not from 0 to {}", flag, count, max_size);
  }
  problem.alpha = factor("--alpha", options.alpha);
  problem.beta = factor("--beta", options.beta);
  if (options.initialization == "rand_int") problem.initialization = Initialization::rand_int;
  if (options.initialization == "trig_float") problem.initialization = Initialization::trig_float;
  return problem;
}

}  // namespace headrace::cli
