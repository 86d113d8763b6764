// How the CPU rounds its own functions and halves, for every class of number and instruction set.

#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <tuple>

#include "cpu/narrow.hpp"
#include "headrace/array.hpp"
#include "headrace/expression.hpp"
#include "support/host_elements.hpp"
#include "support/instruction_sets.hpp"

namespace headrace::testing {
namespace {

/// Every class of number, every exponent, and the floats nearest to multiples of pi/2.
std::vector<float> awkward_floats() {
  std::vector<float> values{std::numeric_limits<float>::max(), 88.72283F, 88.72284F, -103.97F};
  for (std::uint64_t bits = 0; bits >> 32 == 0; bits += 1 << 16) {
    values.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
    values.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(bits + bits % 65521)));
  }
  for (int k = 1; k < 660000; k += 1 + k / 4096) {
    values.push_back(static_cast<float>(k * std::numbers::pi / 2));
  }
  return values;
}

bool is_within(Index ulps, float value, double exact) {
  if (std::isnan(exact)) return std::isnan(value);
  const auto place = [](float x) { return Index{std::bit_cast<std::uint32_t>(x)}; };
  const auto nearest = static_cast<float>(exact);
  const Index allowed = exact == 0 || std::isinf(nearest) ? 0 : ulps;
  return std::abs(place(value) - place(nearest)) <= allowed;
}

TEST(CpuExpressions, FunctionsOfFloatsAreAccurateEverywhere) {
  const std::vector<float> xs = awkward_floats();
  const std::vector<std::tuple<std::string, double (*)(double), Index>> functions{
      {"exp", std::exp, 3},     {"log", std::log, 3},     {"tanh", std::tanh, 3},
      {"sin", std::sin, 3},     {"cos", std::cos, 3},     {"exp2", std::exp2, 3},
      {"log10", std::log10, 3}, {"log1p", std::log1p, 3}, {"asin", std::asin, 3},
      {"cbrt", std::cbrt, 3},   {"sinh", std::sinh, 5},   {"erfc", std::erfc, 5}};
  for_each_instruction_set([&](Queue& queue) {
    const auto x = Array<float>::from(queue, xs);
    const Array<float> y{queue, x.shape()};
    for (const auto& [name, exact, ulps] : functions) {
      Map{"y = " + name + "(x);"}(queue, {{"x", x}, {"y", y}});
      const std::vector<float> ys = y.download(queue);
      for (std::size_t k = 0; k < xs.size(); ++k) {
        ASSERT_TRUE(is_within(ulps, ys[k], exact(xs[k]))) << name << ' ' << xs[k] << ' ' << ys[k];
      }
    }
  });
}

TEST(CpuExpressions, HalvesRoundAlikeInEveryInstructionSet) {
  const std::vector<float> xs = awkward_floats();
  for_each_instruction_set([&](Queue& queue) {
    const auto x = Array<float>::from(queue, xs);
    Map{"x = f16(x);"}(queue, {{"x", x}});
    const std::vector<float> ys = x.download(queue);
    for (std::size_t k = 0; k < xs.size(); ++k) {
      ASSERT_TRUE(std::isnan(xs[k]) ? std::isnan(ys[k])
                                    : ys[k] == cpu::widen(cpu::to_float16(xs[k])))
          << xs[k];
    }
  });
}

template <class Half>
void check_half_maps(Queue& queue) {
  std::vector<float> wides = awkward_floats();
  wides.resize(wides.size() / 64 * 64);
  std::vector<Half> as, bs;
  for (std::size_t k = 0; k < wides.size(); ++k) {
    as.push_back({static_cast<std::uint16_t>(k)});
    bs.push_back({static_cast<std::uint16_t>(k * 40503 / 7)});
  }
  const auto a = Array<Half>::from(queue, as), b = Array<Half>::from(queue, bs);
  const auto w = Array<float>::from(queue, wides);
  const auto check = [&](const std::string& text, float (*definition)(float, float, float)) {
    const Array<Half> y{queue, a.shape()};
    Map{"u = a; u = b; u = w; y = " + text}(queue, {{"a", a}, {"b", b}, {"w", w}, {"y", y}});
    const Half* const ys = elements_of<Half>(y);
    Index wrong = 0;
    for (std::size_t k = 0; k < wides.size(); ++k) {
      const float exact = definition(cpu::widen(as[k]), cpu::widen(bs[k]), wides[k]);
      wrong += std::isnan(exact) ? !std::isnan(cpu::widen(ys[k]))
                                 : ys[k].bits != cpu::round_to<Half>(exact).bits;
    }
    EXPECT_EQ(wrong, 0) << text;
  };
  check("w", [](float, float, float z) { return z; });
  check("a - b", [](float x, float y, float) { return x - y; });
  check("a / b", [](float x, float y, float) { return x / y; });
  check("(a - b) / a", [](float x, float y, float) { return (x - y) / x; });
  check("max(a * 3, 1)", [](float x, float, float) { return x * 3 <= 1 ? 1 : x * 3; });
  check("min(a, 2)", [](float x, float, float) { return x >= 2 ? 2 : x; });
  check(std::string{name_of(type_of<Half>)} + "(w) - w",
        [](float, float, float z) { return cpu::widen(cpu::round_to<Half>(z)) - z; });
}

TEST(CpuExpressions, ChainsWidenAndRoundEveryClassOfHalf) {
  for_each_instruction_set([](Queue& queue) {
    check_half_maps<Float16>(queue);
    check_half_maps<BFloat16>(queue);
  });
}

}  // namespace
}  // namespace headrace::testing
