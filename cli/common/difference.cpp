#include "common/difference.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace headrace::cli {
namespace {

/// Student's t for 99%, with difference_rounds - 1 degrees of freedom.
constexpr double t_value = 3.499;

/// Where memory or code happens to lie moves times this much, and alike in every round.
constexpr double least_margin = 0.01;

double threshold(const Difference& difference) { return std::max(difference.margin, least_margin); }

}  // namespace

double Difference::speedup() const { return std::exp(gain); }
double Difference::noise() const { return std::expm1(threshold(*this)); }
bool Difference::is_gain() const { return gain > threshold(*this); }
bool Difference::is_loss() const { return gain < -threshold(*this); }

std::string_view Difference::verdict() const {
  return is_gain() ? "faster" : is_loss() ? "slower" : "same";
}

Difference measure_difference(Timer& timer, const Timer::Work& old_way,
                              const Timer::Work& new_way) {
  std::array<double, difference_rounds> gains{};
  for (int round = 0; round < difference_rounds; ++round) {
    // Each goes first as often as the other.
    const int old_place = round % 2;
    const std::vector<double> seconds =
        old_place == 0 ? timer.compare({old_way, new_way}) : timer.compare({new_way, old_way});
    constexpr double tick = 1e-9;
    gains[round] = std::log((seconds[old_place] + tick) / (seconds[1 - old_place] + tick));
  }
  const double mean = std::reduce(gains.begin(), gains.end()) / difference_rounds;
  double squares = 0;
  for (const double gain : gains) squares += (gain - mean) * (gain - mean);
  return {mean, t_value * std::sqrt(squares / (difference_rounds - 1) / difference_rounds)};
}

Difference mean_of(std::span<const Difference> differences) {
  const auto count = static_cast<double>(differences.size());
  Difference mean;
  for (const auto [gain, margin] : differences) {
    mean.gain += gain / count;
    mean.margin = std::hypot(mean.margin, margin / count);
  }
  return mean;
}

}  // namespace headrace::cli
