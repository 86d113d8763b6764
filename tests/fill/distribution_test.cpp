// Seeded statistics of the distributions. Every device has the same bits, so the CPU stands for
// all.

#include <cmath>
#include <map>
#include <numbers>
#include <numeric>
#include <set>

#include "support/devices.hpp"
#include "support/random_model.hpp"
#include "support/stored_numbers.hpp"

namespace headrace::testing {
namespace {

using enum Type;

class Distributions : public ::testing::Test {
 protected:
  std::vector<double> draw(Type type, Index count, const Distribution& distribution) {
    const View out = queue.allocate(type, {count});
    fill(generator, queue, out, distribution);
    const Array<double> wide{queue, {count}};
    convert(queue, out, wide);
    return wide.download(queue);
  }

  Queue queue{Device::open("cpu")};
  Generator generator{2026};
};

/// How many standard deviations chi-square is from its mean, for bins that are equally likely.
template <class Bin>
double unevenness(const std::vector<double>& values, int bins, const Bin& bin_of) {
  std::vector<double> counts(bins);
  for (const double value : values) ++counts.at(static_cast<std::size_t>(bin_of(value)));
  const double expected = static_cast<double>(values.size()) / bins;
  double sum = 0;
  for (const double count : counts) sum += (count - expected) * (count - expected) / expected;
  return std::abs(sum - (bins - 1)) / std::sqrt(2.0 * (bins - 1));
}

double normal_share_below(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

TEST_F(Distributions, UniformsAndNormalsFillTheirQuantilesEvenly) {
  for (const Engine engine : all_engines) {
    generator = Generator{2026, {engine}};
    for (const Type type : {f32, f64}) {
      EXPECT_LT(unevenness(draw(type, 1 << 20, Uniform{-3, 5}), 1000,
                           [](double x) { return (x + 3) * 125; }),
                4);
      EXPECT_LT(unevenness(draw(type, 1 << 20, Normal{2, 3}), 1000,
                           [](double x) { return 1000 * normal_share_below((x - 2) / 3); }),
                4);
    }
  }
}

TEST_F(Distributions, NormalsHaveTheirTailsAndIndependentPairs) {
  constexpr Index count = 1 << 24;
  const std::vector<double> values = draw(f32, count, Normal{});
  for (const double z : {3.0, 4.0, 4.5}) {
    const double expected = count * normal_share_below(-z);
    EXPECT_NEAR(std::ranges::count_if(values, [&](double x) { return x > z; }), expected,
                4 * std::sqrt(expected));
    EXPECT_NEAR(std::ranges::count_if(values, [&](double x) { return x < -z; }), expected,
                4 * std::sqrt(expected));
  }
  std::vector<double> cells(1 << 20);
  const auto band = [&](std::size_t k) { return std::floor(32 * normal_share_below(values[k])); };
  for (std::size_t k = 0; k < cells.size(); ++k) cells[k] = 32 * band(2 * k) + band(2 * k + 1);
  EXPECT_LT(unevenness(cells, 1024, std::identity{}), 4);
}

TEST_F(Distributions, NarrowUniformsStayBelowOneAndKeepTheirMean) {
  for (const Type type : {f16, bf16, tf32, e4m3, e5m2}) {
    const std::vector<double> values = draw(type, 10'000'000, Uniform{});
    const auto [least, most] = std::ranges::minmax(values);
    EXPECT_GE(least, 0);
    EXPECT_LT(most, 1);
    // Half of the last step, 1 - most, is moved down by one step.
    EXPECT_NEAR(std::reduce(values.begin(), values.end()) / 1e7, 0.5 - (1 - most) * (1 - most) / 2,
                4e-4)
        << name_of(type);
  }
}

TEST_F(Distributions, BitsGiveEachMultipleEquallyOften) {
  const std::vector<double> quarters = draw(f32, 400'000, Uniform{.bits = 2});
  EXPECT_EQ(std::set(quarters.begin(), quarters.end()), (std::set{0.0, 0.25, 0.5, 0.75}));
  EXPECT_LT(unevenness(quarters, 4, [](double x) { return 4 * x; }), 4);
  const std::vector<double> halves = draw(bf16, 400'000, Uniform{-0.7, 1.2, 1});
  EXPECT_EQ(std::set(halves.begin(), halves.end()), (std::set{-0.5, 0.0, 0.5, 1.0}));
  for (const double x : draw(f16, 10'000, Normal{.bits = 3}))
    ASSERT_TRUE(8 * x == std::floor(8 * x) && !(x == 0 && std::signbit(x))) << x;
}

// A remainder of 8, 32 or 64 bits would make the first third of these ranges twice as likely.
TEST_F(Distributions, IntegersHaveNoModuloBias) {
  for (const auto& [type, count] : {std::pair{u8, 192.0}, {u32, 0x3p30}, {u64, 0x3p62}}) {
    const double width = count / 96;
    EXPECT_LT(unevenness(draw(type, 1 << 20, Integers{0, count}), 96,
                         [&](double x) { return x / width; }),
              4);
  }
  // A product of 32 bits would do the same to every third value.
  EXPECT_LT(unevenness(draw(u32, 1 << 20, Integers{0, 0x3p30}), 96,
                       [](double x) { return std::fmod(x, 96); }),
            4);
}

TEST_F(Distributions, BernoulliHasItsProbability) {
  for (const double probability : {0.0, 1e-4, 0.3, 1.0}) {
    const std::vector<double> values = draw(boolean, 1 << 22, Bernoulli{probability});
    const double expected = probability * (1 << 22);
    EXPECT_NEAR(std::reduce(values.begin(), values.end()), expected,
                4 * std::sqrt(expected * (1 - probability)));
  }
}

// Positions count elements, so bytes 400 to 800 of a stream are not those of words 100 to 200.
TEST_F(Distributions, FillsOfDifferentWidthsShareNoBits) {
  std::set<std::uint64_t> seen;
  for (const Type type : {c64, u64, u32, u16, u8}) {
    const View out = queue.allocate(type, {4096});
    generator.raw(queue, out);
    const Bytes bytes = bytes_of(queue, out);
    for (Index k = 0; k < std::ssize(bytes) / 8; ++k)
      ASSERT_TRUE(seen.insert(part_at(u64, bytes.data(), k)).second) << name_of(type);
  }
}

}  // namespace
}  // namespace headrace::testing
