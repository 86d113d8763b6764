// Rounding and range: values that are easy to get wrong, on every device.

#include <fmt/core.h>

#include <cmath>
#include <limits>
#include <random>

#include "support/devices.hpp"
#include "support/instruction_sets.hpp"

namespace headrace::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::IsNan;

template <class Real>
std::vector<Real> normals(std::size_t count, unsigned seed, Real mean = 0) {
  std::mt19937 engine{seed};
  std::normal_distribution<Real> normal;
  std::vector<Real> values(count);
  for (Real& value : values) value = mean + normal(engine);
  return values;
}

template <class Real>
void expect_each_operation_rounds(Queue& queue, bool has_exact_division) {
  constexpr std::size_t n = 1000;
  const std::vector<Real> a = normals<Real>(n, 1), b = normals<Real>(n, 2), c = normals<Real>(n, 3);
  const Array<Real> y{queue, {6, n}};
  const auto row = [&](int k) { return y.slice(k, 1); };
  const auto of = [&](const std::vector<Real>& values) { return Array<Real>::from(queue, values); };
  Map{"p = a*b + c; q = c - a*a; r = b*c - a*c; s = fma(a, c, b); t = a / b; u = sqrt(abs(c));"}(
      queue, {{"a", of(a)},
              {"b", of(b)},
              {"c", of(c)},
              {"p", row(0)},
              {"q", row(1)},
              {"r", row(2)},
              {"s", row(3)},
              {"t", row(4)},
              {"u", row(5)}});
  const std::vector<Real> found = y.download(queue);
  const auto times = [](Real x, Real z) {
    const volatile Real product = x * z;
    return product;
  };
  for (std::size_t k = 0; k < n; ++k) {
    const std::array<Real, 6> wanted{times(a[k], b[k]) + c[k],
                                     c[k] - times(a[k], a[k]),
                                     times(b[k], c[k]) - times(a[k], c[k]),
                                     std::fma(a[k], c[k], b[k]),
                                     a[k] / b[k],
                                     std::sqrt(std::abs(c[k]))};
    for (std::size_t j = 0; j < (has_exact_division ? 6 : 3); ++j)
      ASSERT_EQ(found[j * n + k], wanted[j]) << "statement " << j << ", element " << k;
  }
}

TEST(CpuExpressions, EachOperationRoundsInEveryInstructionSet) {
  for_each_instruction_set([](Queue& queue) {
    expect_each_operation_rounds<float>(queue, true);
    expect_each_operation_rounds<double>(queue, true);
  });
}

class Accuracy : public OnDevice {
 protected:
  bool has_f64() { return queue().device().supports(Type::f64); }

  /// Mesa's CPU device, which has no f64, flushes subnormals and does not round every operation
  /// correctly.
  bool is_ieee() { return has_f64(); }

  template <class Result, class T>
  Result reduced(const char* text, const std::vector<T>& values) {
    const Array<Result> y{queue(), {}};
    Reduce{text}(queue(), {{"x", array(values)}, {"y", y}});
    return y.download(queue())[0];
  }

  template <class T>
  std::vector<T> scanned(const char* text, const std::vector<T>& values) {
    const Array<T> y{queue(), {values.size()}};
    Scan{text}(queue(), {{"x", array(values)}, {"y", y}}, 0);
    return y.download(queue());
  }

  template <class Real>
  void expect_products_in_range();

  template <class Real>
  void expect_complex_functions();
};

TEST_P(Accuracy, EachOperationRounds) {
  expect_each_operation_rounds<float>(queue(), is_ieee());
  if (has_f64()) expect_each_operation_rounds<double>(queue(), true);
}

TEST_P(Accuracy, ASoftmaxOfLargeNumbersHasOneOneInEachRow) {
  const View x{array(normals<float>(256, 4)).memory(), Type::f32, 0, {64, 4}, {4, 1}};
  const Array<float> top{queue(), {64, 1}}, total{queue(), {64, 1}}, y{queue(), {64, 4}};
  Reduce{"top = max(x*s);"}(queue(), {{"x", x}, {"s", 1e10}, {"top", top}}, {1});
  Reduce{"total = sum(exp(x*s - top));"}(
      queue(), {{"x", x}, {"s", 1e10}, {"top", top}, {"total", total}}, {1});
  Map{"y = exp(x*s - top) / total;"}(
      queue(), {{"x", x}, {"s", 1e10}, {"top", top}, {"total", total}, {"y", y}});
  EXPECT_THAT(total.download(queue()), Each(1));
  const std::vector<float> shares = y.download(queue());
  EXPECT_EQ(std::ranges::count(shares, 1), 64);
  EXPECT_EQ(std::ranges::count(shares, 0), 192);
}

template <class Real>
void Accuracy::expect_products_in_range() {
  using Limits = std::numeric_limits<Real>;
  const auto product = [&](const std::vector<Real>& values) {
    return reduced<Real>("y = prod(x)", values);
  };
  std::vector<Real> counting(1000), swinging(200'000, 2);
  std::iota(counting.begin(), counting.end(), 0);
  for (std::size_t k = 1; k < swinging.size(); k += 2) swinging[k] = 0.5;
  EXPECT_EQ(product(counting), 0);
  EXPECT_THAT(scanned("y = prod(x)", counting), Each(0));
  EXPECT_EQ(product(swinging), 1);
  EXPECT_EQ(scanned("y = prod(x)", swinging).back(), 1);

  // One length, so that these share a kernel.
  const auto padded = [&](std::vector<Real> values) {
    values.resize(1000, 1);
    return product(values);
  };
  EXPECT_EQ(padded({3, -5, 7}), -105);
  EXPECT_EQ(padded({Limits::max(), 2, 0.25, -2}), -Limits::max());
  EXPECT_EQ(padded({Limits::max(), Limits::max()}), Limits::infinity());
  EXPECT_EQ(padded({-Limits::infinity(), Limits::min(), Limits::min()}), -Limits::infinity());
  EXPECT_EQ(padded({Limits::min(), Limits::min()}), 0);
  EXPECT_THAT(padded({Limits::infinity(), 0}), IsNan());
  EXPECT_THAT(padded({Limits::quiet_NaN(), 0}), IsNan());
  if (is_ieee()) {
    EXPECT_EQ(padded({Limits::denorm_min(), 0.25, 12}), 3 * Limits::denorm_min());
  }
}

TEST_P(Accuracy, AProductLeavesTheRangeOnlyIfItsResultDoes) {
  expect_products_in_range<float>();
  if (has_f64()) expect_products_in_range<double>();
  std::vector<std::complex<float>> turning(4000, {0, 2});
  for (std::size_t k = 1; k < turning.size(); k += 2) turning[k] = 0.5;
  EXPECT_EQ(reduced<std::complex<float>>("y = prod(x)", turning), 1.0F);
}

TEST_P(Accuracy, AVarianceDoesNotDependOnTheDistanceFromZero) {
  for (const float mean : {0.0F, 1e4F, 1e7F}) {
    const std::vector<float> x = normals(1000, 5, mean);
    const double average = std::accumulate(x.begin(), x.end(), 0.0) / 1000;
    double exact = 0;
    for (const float value : x) exact += (value - average) * (value - average) / 1000;
    EXPECT_NEAR(reduced<float>("y = var(x)", x), exact, 1e-6 * exact) << mean;
    EXPECT_NEAR(scanned("y = var(x)", x).back(), exact, 1e-6 * exact) << mean;
  }
  EXPECT_EQ(reduced<float>("y = var(x)", std::vector(1000, 3e38F)), 0);
  EXPECT_THAT(scanned("y = var(x)", std::vector(1000, -3e38F)), Each(0));
}

TEST_P(Accuracy, AVarianceWithNoDegreeOfFreedomIsNan) {
  const auto x = array<float>({0, 1, 2, 3, 4, 5});
  const Array<float> y{queue(), {3}};
  Reduce{"y = var(x, ddof)"}(queue(),
                             {{"x", View{x.memory(), Type::f32, 0, {3, 6}, {0, 1}}},
                              {"ddof", array<float>({5, 6, 7})},
                              {"y", y}},
                             {1});
  EXPECT_THAT(y.download(queue()), ElementsAre(17.5, IsNan(), IsNan()));
}

TEST_P(Accuracy, ANarrowRealIsRoundedOnce) {
  const auto through = [&](Type type, const View& x) {
    const Array<float> y{queue(), x.shape()};
    const View narrow = queue().allocate(type, x.shape());
    convert(queue(), x, narrow);
    convert(queue(), narrow, y);
    return y.download(queue());
  };
  constexpr std::int64_t past_a_tie = (1LL << 40) + (1LL << 32) + 1;
  EXPECT_THAT(through(Type::bf16, array<std::int64_t>({past_a_tie, -past_a_tie, past_a_tie - 1,
                                                       past_a_tie + (1LL << 33) - 2, INT64_MAX})),
              ElementsAre(0x1.02p40, -0x1.02p40, 0x1p40, 0x1.02p40, 0x1p63));
  if (!has_f64()) return;
  const double nudge = 0x1p-40;
  EXPECT_THAT(through(Type::f16, array<double>({65519.999, 65520, 1 + 0x1p-11 + nudge,
                                                0x1p-25 + 0x1p-70, -1e300, NAN})),
              ElementsAre(65504, INFINITY, 1 + 0x1p-10, 0x1p-24, -INFINITY, IsNan()));
  EXPECT_THAT(through(Type::bf16, array<double>({1 + 0x1p-8 + nudge, 1 + 0x3p-8 - nudge})),
              Each(1 + 0x1p-7));
  EXPECT_THAT(through(Type::e4m3, array<double>({1 + 0x1p-4 + nudge})), Each(1.125));
  EXPECT_THAT(through(Type::f16, full(queue(), Type::f16, {1}, 65519.999)), Each(65504));
  EXPECT_THAT(through(Type::f16, arange(queue(), Type::f16, 1 + 0x1p-11 + nudge, 1.9, 0.5)),
              ElementsAre(1 + 0x1p-10, 1.5 + 0x1p-10));
}

/// Sizes from the least subnormal to the largest number, and those near the functions' special
/// points.
template <class Real>
std::vector<Real> awkward_parts(bool has_subnormals) {
  using Limits = std::numeric_limits<Real>;
  const Real overflow = std::log(Limits::max());
  std::vector<Real> sizes{0,
                          1e-23,
                          1e-9,
                          1e-4,
                          0.3,
                          0.6,
                          0.8,
                          1 - Limits::epsilon(),
                          1,
                          1 + Limits::epsilon(),
                          1.5,
                          25,
                          40,
                          overflow + Real{0.25},
                          3e7,
                          1e17,
                          4 * std::sqrt(Limits::max()),
                          Limits::max() / 3,
                          Limits::max() * Real{0.9}};
  if (has_subnormals) sizes.insert(sizes.end(), {Limits::min(), 5 * Limits::denorm_min()});
  for (const Real size : std::vector{sizes}) sizes.push_back(-size);
  return sizes;
}

/// Each part is compared by itself, with the C library's function in long double.
template <class Real>
void Accuracy::expect_complex_functions() {
  using Z = std::complex<Real>;
  using Wide = std::complex<long double>;
  using Limits = std::numeric_limits<Real>;
  const std::vector<std::pair<const char*, Wide (*)(const Wide&)>> functions{
      {"sqrt", std::sqrt},
      {"exp", std::exp},
      {"log", std::log},
      {"sin", std::sin},
      {"cosh", std::cosh},
      {"tanh", std::tanh},
      {"asin", std::asin},
      {"acos", std::acos},
      {"acosh", std::acosh},
      {"atan", std::atan},
      {"atanh", std::atanh},
      {"sign", [](const Wide& z) { return z == Wide{} ? z : z / std::abs(z); }}};
  std::vector<Z> zs{{3e38, 3e38}};
  for (const Real re : awkward_parts<Real>(is_ieee())) {
    for (const Real im : awkward_parts<Real>(is_ieee())) zs.emplace_back(re, im);
  }
  const Array<Z> y{queue(), {functions.size(), zs.size()}};
  std::string text;
  std::vector<Argument> arguments{{"z", array(zs)}};
  for (Index k = 0; const auto& [name, exact] : functions) {
    text += fmt::format("{0} = {0}(z);", name);
    arguments.emplace_back(name, y.slice(k++, 1));
  }
  Map{text}(queue(), arguments);
  const std::vector<Z> found = y.download(queue());

  const auto is_close = [&](Real part, long double exact) {
    const long double least = is_ieee() ? Limits::denorm_min() : Limits::min();
    return part == static_cast<Real>(exact) ||
           std::abs(part - exact) <= 16 * (Limits::epsilon() * std::abs(exact) + least);
  };
  for (std::size_t j = 0; j < functions.size(); ++j) {
    int wrong = 0;
    for (std::size_t k = 0; k < zs.size() && wrong < 3; ++k) {
      const Z value = found[j * zs.size() + k];
      const Wide exact = functions[j].second(zs[k]);
      // A tiny sine can undo an exponential that even long double cannot hold twice over.
      const bool is_beyond_reach = std::max(std::abs(exact.real()), std::abs(exact.imag())) >
                                   static_cast<long double>(Limits::max()) * Limits::max();
      if (is_beyond_reach ||
          (is_close(value.real(), exact.real()) && is_close(value.imag(), exact.imag())))
        continue;
      ++wrong;
      ADD_FAILURE() << functions[j].first << zs[k] << " = " << value << ", not " << exact;
    }
  }
}

TEST_P(Accuracy, ComplexFunctionsHoldOverTheWholeRange) {
  expect_complex_functions<float>();
  if (has_f64() && info().backend != Backend::opencl) expect_complex_functions<double>();
}

TEST_P(Accuracy, ComplexQuotientsAndPowersAtTheEndsOfTheRange) {
  using Z = std::complex<float>;
  const Array<Z> quotients{queue(), {6}}, powers{queue(), {6}};
  Map{"q = a / b; p = pow(a, b);"}(
      queue(), {{"a", array<Z>({{0x1p127, 0x1p127}, {0x1p127, 0x1p127}, 0, 0, 0, 0})},
                {"b", array<Z>({{0x1p127, 0x1p127}, {1, -1}, -1, {0, 1}, 0, 2})},
                {"q", quotients},
                {"p", powers}});
  EXPECT_EQ(quotients.download(queue())[0], Z(1, 0));
  EXPECT_EQ(quotients.download(queue())[1], Z(0, 0x1p127));
  const std::vector<Z> p = powers.download(queue());
  EXPECT_FALSE(std::isfinite(std::abs(p[2])));
  EXPECT_FALSE(std::isfinite(std::abs(p[3])));
  EXPECT_EQ(p[4], Z(1));
  EXPECT_EQ(p[5], Z(0));
}

TEST(CpuExpressions, ComplexFunctionsOfInfinitiesAreAsInC) {
  using Z = std::complex<double>;
  Queue queue{Device::open("cpu")};
  std::vector<Z> zs;
  for (const double re : {HUGE_VAL, -HUGE_VAL, 2.0, -0.5, 0.0}) {
    for (const double im : {HUGE_VAL, -HUGE_VAL, 2.0, 0.0}) zs.emplace_back(re, im);
  }
  const std::vector<std::pair<std::string, Z (*)(const Z&)>> functions{
      {"sqrt", std::sqrt}, {"exp", std::exp},     {"log", std::log},     {"sinh", std::sinh},
      {"cosh", std::cosh}, {"tanh", std::tanh},   {"asin", std::asin},   {"acos", std::acos},
      {"atan", std::atan}, {"asinh", std::asinh}, {"acosh", std::acosh}, {"atanh", std::atanh}};
  const Array<Z> y{queue, {zs.size()}};
  for (const auto& [name, exact] : functions) {
    Map{"y = " + name + "(z);"}(queue, {{"z", Array<Z>::from(queue, zs)}, {"y", y}});
    const std::vector<Z> found = y.download(queue);
    for (std::size_t k = 0; k < zs.size(); ++k) {
      const Z wanted = exact(zs[k]);
      SCOPED_TRACE(fmt::format("{}({}, {})", name, zs[k].real(), zs[k].imag()));
      if (std::isnan(wanted.real()) || std::isnan(wanted.imag())) {
        EXPECT_TRUE(std::isnan(found[k].real()) || std::isnan(found[k].imag()));
      } else {
        EXPECT_THAT(found[k].real(), ::testing::DoubleNear(wanted.real(), 1e-14));
        EXPECT_THAT(found[k].imag(), ::testing::DoubleNear(wanted.imag(), 1e-14));
      }
    }
  }
}

ON_EVERY_DEVICE(Accuracy);

}  // namespace
}  // namespace headrace::testing
