#include "reference/lines.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace headrace::reference {
namespace {

std::vector<Number> sorted_line(const std::vector<Real>& line, bool gives_places) {
  std::vector<std::pair<double, Index>> order(line.size());
  for (Index k = 0; k < std::ssize(line); ++k) order[k] = {static_cast<double>(line[k]), k};
  std::ranges::sort(order);
  std::vector<Number> results(line.size());
  for (std::size_t k = 0; k < line.size(); ++k) {
    results[k].value = gives_places ? static_cast<Real>(order[k].second) : line[order[k].second];
  }
  return results;
}

}  // namespace

std::vector<Number> of_line(LineFunction function, Type type, const std::vector<Real>& line) {
  using enum LineFunction;
  if (function == sort || function == argsort) return sorted_line(line, function == argsort);
  const auto mean_of = [&](const auto& term) {
    return std::transform_reduce(line.begin(), line.end(), Real{0}, std::plus{}, term) /
           static_cast<Real>(line.size());
  };
  const Real mean = mean_of([](Real x) { return x; });
  const Real divisor =
      function == softmax
          ? mean_of([](Real x) { return std::exp(x); }) * static_cast<Real>(line.size())
          : std::sqrt(mean_of([&](Real x) { return (x - mean) * (x - mean); }) +
                      layer_norm_epsilon);
  const Real rounding = 4 * spacing_at(1, type);
  std::vector<Number> results;
  results.reserve(line.size());
  for (const Real x : line) {
    const Real value = (function == softmax ? std::exp(x) : x - mean) / divisor;
    // The mean's rounding moves both the difference and the variance.
    const Real cancelled = function == softmax ? 0 : std::abs(mean) / divisor;
    results.push_back({value, rounding * (std::abs(value) + cancelled * (1 + std::abs(value)))});
  }
  return results;
}

Wide product_at(const Operand& a, const Operand& b, const Shape& index) {
  Shape in_a = index;
  Shape in_b = index;
  Sum sum;
  for (Index k = 0; k < a.shape.back(); ++k) {
    in_a.back() = in_b[index.size() - 2] = k;
    sum.add(a[in_a], b[in_b]);
  }
  return sum.value;
}

}  // namespace headrace::reference
