// The schedules and threads of expressions on the CPU, in each instruction set.

#include <fmt/core.h>
#include <omp.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>

#include "cpu/narrow.hpp"
#include "headrace/array.hpp"
#include "headrace/expression.hpp"
#include "headrace/level1.hpp"
#include "support/host_elements.hpp"
#include "support/instruction_sets.hpp"
#include "support/property.hpp"

namespace headrace::testing {
namespace {

using Shape = std::vector<Index>;

Index size_of_shape(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), Index{1}, std::multiplies{});
}

/// The offset of every element of a view, the last axis fastest.
std::vector<Index> offsets_of(const Extents& shape, const Extents& strides) {
  std::vector<Index> offsets{0};
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    const Index inner = std::ssize(offsets);
    offsets.resize(inner * shape[axis]);
    for (Index k = inner; k < std::ssize(offsets); ++k) {
      offsets[k] = offsets[k - inner] + strides[axis];
    }
  }
  return offsets;
}

template <class T>
std::vector<T> values_of(const View& view) {
  const T* const elements = elements_of<T>(view);
  std::vector<T> values;
  for (const Index k : offsets_of(view.shape(), view.strides())) values.push_back(elements[k]);
  return values;
}

/// Extents on either side of where the schedules change.
Shape any_shape() {
  Shape shape(any_from(1, 4));
  Index room = any_from(0, 9) == 0 ? 300000 : 20000;
  for (Index& extent : shape) {
    extent = std::min(
        room, any_of<Index>({1, 2, 3, 4, 5, 7, 12, 16, 17, 33, 64, 100, 256, 513, 2500, 300000}));
    room /= extent;
  }
  std::rotate(shape.begin(), shape.begin() + any_from(0, std::ssize(shape) - 1), shape.end());
  return shape;
}

/// Whole numbers from -8 to 7, with axes in any order and direction, and perhaps gaps.
template <class T>
View any_array(Queue& queue, const Shape& shape, bool may_repeat = false) {
  std::vector<int> order(shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  std::minstd_rand random{static_cast<unsigned>(any_from(1, 1000))};
  if (any_bool()) std::ranges::shuffle(order, random);
  const bool is_dense = any_bool();
  Shape strides(shape.size());
  Index span = is_dense ? 1 : any_of<Index>({1, 1, 2, 3});
  Index first = 0;
  for (const int axis : order) {
    if (may_repeat && any_from(0, 3) == 0) continue;
    strides[axis] = !is_dense && any_bool() ? -span : span;
    if (strides[axis] < 0) first += (shape[axis] - 1) * span;
    span = span * shape[axis] + (is_dense ? 0 : any_from(0, 1));
  }
  const Array<T> memory{queue, {span}};
  std::generate_n(elements_of<T>(memory), span,
                  [&] { return static_cast<T>(static_cast<int>(random() % 16) - 8); });
  return {memory.memory(), type_of<T>, first * Index{sizeof(T)}, Extents{shape}, Extents{strides}};
}

template <class T>
void check_any_map(Queue& queue) {
  static const Map map{"t = x * w - y; y = x + (index() % 5 == 0); x = t;"};
  const Shape shape = any_shape();
  const View x = any_array<T>(queue, shape);
  const View y = any_array<T>(queue, shape);
  const View w = any_array<T>(queue, shape, true);
  std::vector<T> xs = values_of<T>(x), ys = values_of<T>(y);
  const std::vector<T> ws = values_of<T>(w);
  for (std::size_t k = 0; k < xs.size(); ++k) {
    std::tie(xs[k], ys[k]) = std::pair{xs[k] * ws[k] - ys[k], xs[k] + static_cast<T>(k % 5 == 0)};
  }
  map(queue, {{"x", x}, {"y", y}, {"w", w}});
  RC_ASSERT(values_of<T>(x) == xs && values_of<T>(y) == ys);
}

/// Between them these have every link of a chain. All their arithmetic is exact.
template <class T>
void check_chains(Queue& queue) {
  using C = std::complex<T>;
  const auto check = [&](const char* text, auto definition) {
    constexpr Index count = 256;
    const Array<C> z{queue, {count}}, result{queue, {count}};
    const Array<T> x{queue, {count}}, y{queue, {count}};
    std::vector<C> expected;
    for (Index k = 0; k < count; ++k) {
      const T a = elements_of<T>(x)[k] = static_cast<T>(k % 7 - 3);
      const T b = elements_of<T>(y)[k] = static_cast<T>(1 << k % 3);
      expected.push_back(definition(a, b, elements_of<C>(z)[k] = C(k % 5, k % 11 - 5)));
    }
    Map{std::string{"u = x; u = y; u = z; r = "} + text}(
        queue, {{"x", x}, {"y", y}, {"z", z}, {"r", result}});
    EXPECT_EQ(result.download(queue), expected) << text;
  };
  check("z * conj(z + x) - y", [](T x, T y, C z) { return z * std::conj(z + x) - y; });
  check("complex(3 - abs(x) / y, -sqrt(square(x)) - y)",
        [](T x, T y, C) { return C{3 - std::abs(x) / y, -std::abs(x) - y}; });
  check("complex(min(x, y) * 2 + 3, max(x, 1) * y - x)",
        [](T x, T y, C) { return C{std::min(x, y) * 2 + 3, std::max<T>(x, 1) * y - x}; });
  check("complex(y - square(square(square(x) + y) - 2), 5 - (x + y) * x)", [](T x, T y, C) {
    const T inner = (x * x + y) * (x * x + y) - 2;
    return C{y - inner * inner, 5 - (x + y) * x};
  });
  check("complex(abs(x) - x * y, y * 3 - (x + x))",
        [](T x, T y, C) { return C{std::abs(x) - x * y, y * 3 - 2 * x}; });
}

TEST(CpuExpressions, ChainsComputeWhatTheirTextSays) {
  for_each_instruction_set([](Queue& queue) {
    check_chains<float>(queue);
    check_chains<double>(queue);
  });
}

TEST(CpuExpressions, MapsFollowAnyLayoutInEveryInstructionSet) {
  for_each_instruction_set([](Queue& queue) {
    check_property(60, [&] {
      check_any_map<std::int8_t>(queue);
      check_any_map<std::int16_t>(queue);
      check_any_map<float>(queue);
      check_any_map<double>(queue);
    });
  });
}

template <class T>
void check_any_copy(Queue& queue) {
  static const Map map{"y = x;"};
  const Shape shape = any_shape();
  const View x = any_array<T>(queue, shape, true);
  const View y = any_array<T>(queue, shape);
  map(queue, {{"x", x}, {"y", y}});
  RC_ASSERT(values_of<T>(y) == values_of<T>(x));
}

TEST(CpuExpressions, ElementsOfEverySizeAreCopiedBetweenAnyLayouts) {
  for_each_instruction_set([](Queue& queue) {
    check_property(100, [&] {
      check_any_copy<std::int8_t>(queue);
      check_any_copy<std::int16_t>(queue);
      check_any_copy<float>(queue);
      check_any_copy<std::complex<float>>(queue);
      check_any_copy<std::complex<double>>(queue);
    });
  });
}

/// Each built-in fold of an array itself, which its loop reads where it lies.
template <class T>
void check_built_in_folds(Queue& queue) {
  static const Reduce reduce{
      "total = sum(x); low = min(x); high = max(x); first = argmin(x); top = argmax(x);"
      "some = any(x > 6); spread = var(x);"};
  const Shape shape = any_shape();
  Shape kept = shape, axes, strides(shape.size());
  Index outputs = 1;
  for (Index axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    if (any_bool()) {
      axes.insert(axes.begin(), axis);
      kept[axis] = 1;
    } else {
      strides[axis] = std::exchange(outputs, outputs * shape[axis]);
    }
  }
  const View x = any_array<T>(queue, shape);
  std::vector<std::vector<double>> terms(outputs);
  const std::vector<Index> output_of = offsets_of(Extents{shape}, Extents{strides});
  for (std::size_t k = 0; const T value : values_of<T>(x)) terms[output_of[k++]].push_back(value);
  const auto check = [&](const char* name, auto definition, double tolerance = 0) {
    const View y = any_array<double>(queue, kept);
    reduce(queue, {{"x", x}, {name, y}}, Extents{axes});
    Index wrong = 0;
    for (std::size_t k = 0; const double value : values_of<double>(y))
      wrong += !(std::abs(value - static_cast<double>(definition(terms[k++]))) <= tolerance);
    RC_ASSERT(fmt::format("{}: {} wrong", name, wrong) == fmt::format("{}: 0 wrong", name));
  };
  const auto sum = [](const auto& own) { return std::reduce(own.begin(), own.end()); };
  check("total", sum);
  check("low", std::ranges::min);
  check("high", std::ranges::max);
  check("first", [](const auto& own) { return std::ranges::min_element(own) - own.begin(); });
  check("top", [](const auto& own) { return std::ranges::max_element(own) - own.begin(); });
  check("some", [](const auto& own) { return std::ranges::max(own) > 6; });
  const auto variance = [&](const std::vector<double>& own) {
    const auto count = static_cast<double>(own.size());
    const double mean = sum(own) / count;
    return std::inner_product(own.begin(), own.end(), own.begin(), 0.0) / count - mean * mean;
  };
  if constexpr (std::is_floating_point_v<T>) check("spread", variance, 1e-4);
}

TEST(CpuExpressions, BuiltInFoldsFollowAnyLayoutInEveryInstructionSet) {
  for_each_instruction_set([](Queue& queue) {
    check_property(40, [&] {
      check_built_in_folds<std::uint8_t>(queue);
      check_built_in_folds<std::int16_t>(queue);
      check_built_in_folds<std::uint32_t>(queue);
      check_built_in_folds<float>(queue);
      check_built_in_folds<double>(queue);
    });
  });
}

TEST(CpuExpressions, OneTermDecidesAnyOrAllWhereverItIs) {
  Queue queue{Device::open("cpu")};
  const Reduce reduce{"some = any(x); every = all(x == 0);"};
  const Array<std::uint8_t> x{queue, {1 << 20}}, y{queue, {}};
  std::uint8_t* const xs = elements_of<std::uint8_t>(x);
  for (const Index place : {Index{0}, Index{300001}, x.size() - 1, x.size()}) {
    for (Index k = 0; k < x.size(); ++k) xs[k] = k == place ? 2 : 0;
    reduce(queue, {{"x", x}, {"some", y}});
    EXPECT_EQ(y.download(queue)[0], place < x.size());
    reduce(queue, {{"x", x}, {"every", y}});
    EXPECT_EQ(y.download(queue)[0], place == x.size());
  }
}

template <class T>
void check_any_reduction(Queue& queue) {
  static const Reduce reduce{"total = sum(x * w); top = argmax(x * w); low = argmin(x);"};
  const Shape shape = any_shape();
  Shape kept = shape, axes, output_strides(shape.size()), place_strides(shape.size());
  Index outputs = 1, places = 1;
  for (Index axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    if (any_bool()) {
      axes.insert(axes.begin(), axis);
      kept[axis] = 1;
      place_strides[axis] = std::exchange(places, places * shape[axis]);
    } else {
      output_strides[axis] = std::exchange(outputs, outputs * shape[axis]);
    }
  }
  const View x = any_array<T>(queue, shape, true);
  const View w = any_bool() ? x : any_array<T>(queue, shape, true);
  const std::vector<T> xs = values_of<T>(x), ws = values_of<T>(w);
  const auto output_of = offsets_of(Extents{shape}, Extents{output_strides});
  const auto place_of = offsets_of(Extents{shape}, Extents{place_strides});
  std::vector<T> totals(outputs), highest(outputs, -100), lowest(outputs, 100);
  std::vector<Index> tops(outputs), lows(outputs);
  for (std::size_t k = 0; k < xs.size(); ++k) {
    const Index output = output_of[k];
    const T product = xs[k] * ws[k];
    totals[output] += product;
    if (product > highest[output]) tops[output] = place_of[k];
    if (xs[k] < lowest[output]) lows[output] = place_of[k];
    highest[output] = std::max(highest[output], product);
    lowest[output] = std::min(lowest[output], xs[k]);
  }
  // Alone, each fold has a faster way than in company.
  for (const bool is_alone : {true, false}) {
    const View total = any_array<T>(queue, kept);
    const View top = any_array<Index>(queue, kept);
    const View low = any_array<Index>(queue, kept);
    if (is_alone) {
      reduce(queue, {{"x", x}, {"w", w}, {"total", total}}, Extents{axes});
      reduce(queue, {{"x", x}, {"w", w}, {"top", top}}, Extents{axes});
      reduce(queue, {{"x", x}, {"w", w}, {"low", low}}, Extents{axes});
    } else {
      reduce(queue, {{"x", x}, {"w", w}, {"total", total}, {"top", top}, {"low", low}},
             Extents{axes});
    }
    RC_ASSERT(values_of<T>(total) == totals);
    RC_ASSERT(values_of<Index>(top) == tops && values_of<Index>(low) == lows);
  }
}

template <class T>
void check_any_sum(Queue& queue) {
  static const Reduce reduce{"total = sum(abs(x));"};
  const Shape shape = any_shape();
  const auto axis = static_cast<int>(any_from(0, std::ssize(shape) - 1));
  const bool keeps_axis = any_bool();
  Shape kept = shape, axes;
  for (int k = 0; k < std::ssize(shape); ++k) {
    if ((k == axis) == keeps_axis) continue;
    kept[k] = 1;
    axes.push_back(k);
  }
  const View x = any_array<T>(queue, shape);
  const Array<T> total{queue, Extents{kept}};
  Extents strides = total.strides();
  for (const Index k : axes) strides[static_cast<int>(k)] = 0;
  const std::vector<Index> output_of = offsets_of(x.shape(), strides);
  std::vector<T> totals(total.size());
  for (std::size_t k = 0; const T value : values_of<T>(x))
    totals[output_of[k++]] += std::abs(value);
  reduce(queue, {{"x", x}, {"total", total}}, Extents{axes});
  RC_ASSERT(total.download(queue) == totals);
}

TEST(CpuExpressions, ReductionsFollowAnyLayoutInEveryInstructionSet) {
  for_each_instruction_set([](Queue& queue) {
    check_property(70, [&] {
      check_any_reduction<std::int32_t>(queue);
      check_any_reduction<double>(queue);
      check_any_sum<float>(queue);
      check_any_sum<double>(queue);
    });
  });
}

template <class T>
void check_any_scan(Queue& queue, const Scan& scan, T (*combine)(T, T)) {
  const Shape shape = any_shape();
  const auto axis = static_cast<int>(any_from(0, std::ssize(shape) - 1));
  const Prefix prefix = any_bool() ? inclusive : exclusive;
  const View x = any_array<T>(queue, shape);
  const View y = any_bool() ? x : any_array<T>(queue, shape);
  const Index step = size_of_shape({shape.begin() + axis + 1, shape.end()});
  std::vector<T> running = values_of<T>(x), expected = running;
  for (Index k = 0; k < std::ssize(running); ++k) {
    const T before = k / step % shape[axis] == 0 ? 0 : running[k - step];
    running[k] = combine(before, running[k]);
    expected[k] = prefix == inclusive ? running[k] : before;
  }
  scan(queue, {{"x", x}, {"y", y}}, axis, prefix);
  RC_ASSERT(values_of<T>(y) == expected);
}

TEST(CpuExpressions, ScansFollowAnyLayoutInEveryInstructionSet) {
  const Scan sum{"y = sum(x);"};
  const Scan latest{"y = fold(x, 0, a, b, b != 0 ? b : a);"};
  for_each_instruction_set([&](Queue& queue) {
    check_property(80, [&] {
      check_any_scan<float>(queue, sum, [](float a, float b) { return a + b; });
      check_any_scan<Index>(queue, sum, [](Index a, Index b) { return a + b; });
      check_any_scan<std::int8_t>(
          queue, sum, [](std::int8_t a, std::int8_t b) { return static_cast<std::int8_t>(a + b); });
      check_any_scan<int>(queue, latest, [](int a, int b) { return b != 0 ? b : a; });
    });
  });
}

TEST(CpuExpressions, TheFirstExtremeOrNaNWinsWhereverItIs) {
  const Reduce highest{"k = argmax(abs(x));"}, lowest{"k = argmin(x);"},
      scaled{"k = argmin(x * 2);"};
  for_each_instruction_set([&](Queue& queue) {
    check_property(100, [&] {
      std::vector<float> xs(any_of<Index>({5, 700, 5003, 150001}), 1);
      const auto any_place = [&] { return any_from(0, std::ssize(xs) - 1); };
      constexpr float infinity = std::numeric_limits<float>::infinity();
      for (const float special : {-infinity, -3.F, -3.F, -3.F, std::nanf(""), std::nanf("")}) {
        if (any_from(0, 2) == 0) xs[any_place()] = special;
      }
      auto first = std::ranges::find_if(xs, [](float x) { return std::isnan(x); });
      if (first == xs.end()) first = std::ranges::min_element(xs);
      const Array<Index> k{queue, {}};
      for (const Reduce& reduce : {highest, lowest, scaled}) {
        reduce(queue, {{"x", Array<float>::from(queue, xs)}, {"k", k}});
        RC_ASSERT(k.download(queue)[0] == first - xs.begin());
      }
    });
  });
}

template <class Real>
void check_complex_extremes(Queue& queue) {
  std::vector<std::complex<Real>> xs(any_of<Index>({5, 5003, 150001}), {2, -2});
  constexpr Real nan = std::numeric_limits<Real>::quiet_NaN();
  for (const std::complex<Real> special :
       {std::complex<Real>{-3, 2}, {1, -4}, {0, 3}, {-2, 1}, {1, nan}}) {
    if (any_from(0, 2) == 0) xs[any_from(0, std::ssize(xs) - 1)] = special;
  }
  const auto size = [](auto x) { return std::abs(x.real()) + std::abs(x.imag()); };
  const auto first_nan = std::ranges::find_if(xs, [](auto x) { return std::isnan(x.imag()); });
  const auto place = [&](auto best) {
    return (first_nan != xs.end() ? first_nan : best) - xs.begin();
  };
  const auto x = Array<std::complex<Real>>::from(queue, xs);
  const Array<Index> k{queue, {}};
  iamax(queue, x, k);
  RC_ASSERT(k.download(queue)[0] == place(std::ranges::max_element(xs, {}, size)));
  iamin(queue, x, k);
  RC_ASSERT(k.download(queue)[0] == place(std::ranges::min_element(xs, {}, size)));
}

TEST(CpuExpressions, ComplexNumbersAreRankedByBothParts) {
  for_each_instruction_set([&](Queue& queue) {
    check_property(30, [&] {
      check_complex_extremes<float>(queue);
      check_complex_extremes<double>(queue);
    });
  });
}

Array<float> uniform_array(Queue& queue, const Extents& shape) {
  Array<float> array{queue, shape};
  std::minstd_rand random;
  std::generate_n(elements_of<float>(array), array.size(),
                  [&] { return static_cast<float>(random()) * 0x1p-31F; });
  return array;
}

TEST(CpuExpressions, ThreadsChangeNoBit) {
  Queue queue{Device::open("cpu")};
  const int usual_threads = omp_get_max_threads();
  for (const Extents& shape : {Extents{1, 1 << 20}, Extents{300000, 3}, Extents{700, 1500}}) {
    const Array<float> x = uniform_array(queue, shape);
    const auto results = [&](int threads) {
      omp_set_num_threads(threads);
      std::vector<std::vector<float>> all;
      const Array<float> y{queue, shape};
      Map{"y = tanh(x * x + x);"}(queue, {{"x", x}, {"y", y}});
      all.push_back(y.download(queue));
      for (const int axis : {0, 1}) {
        const Array<float> folded{queue, {shape[1 - axis]}};
        Reduce{"y = sum(x) + var(x);"}(queue, {{"x", x}, {"y", folded}}, {axis});
        Scan{"y = sum(x);"}(queue, {{"x", x}, {"y", y}}, axis);
        all.push_back(folded.download(queue));
        all.push_back(y.download(queue));
      }
      return all;
    };
    const auto alone = results(1);
    for (const int threads : {2, 5}) EXPECT_TRUE(results(threads) == alone) << threads;
  }
  omp_set_num_threads(usual_threads);
}

TEST(CpuExpressions, OutputsTooLargeForTheCachesMayStartAnywhere) {
  for_each_instruction_set([](Queue& queue) {
    constexpr Index rows = 2100;
    constexpr Index columns = 6007;
    const Array<std::uint8_t> x{queue, {rows, columns}}, bias{queue, {columns}};
    const Array<std::uint8_t> padded{queue, {rows, columns + 2}};
    std::iota(elements_of<std::uint8_t>(x), elements_of<std::uint8_t>(x) + x.size(), 0);
    std::iota(elements_of<std::uint8_t>(bias), elements_of<std::uint8_t>(bias) + columns, 7);
    std::uint8_t* const written = elements_of<std::uint8_t>(padded);
    std::memset(written, 99, padded.size());
    Map{"y = x + b;"}(queue, {{"x", x}, {"b", bias}, {"y", padded.slice(1, columns, 1, 1)}});
    Index wrong = 0;
    for (Index i = 0; i < rows; ++i) {
      for (Index j = -1; j <= columns; ++j) {
        const Index expected = j < 0 || j == columns ? 99 : (i * columns + 2 * j + 7) % 256;
        wrong += written[i * (columns + 2) + j + 1] != expected;
      }
    }
    EXPECT_EQ(wrong, 0);
  });
}

TEST(CpuExpressions, ChainsStreamLargeOutputsOfHalves) {
  for_each_instruction_set([](Queue& queue) {
    // The last block ends with half of a wide pass.
    const Array<Float16> x{queue, {(7 << 20) + 192}};
    const Array<BFloat16> y{queue, x.shape()};
    Float16* const xs = elements_of<Float16>(x);
    for (Index k = 0; k < x.size(); ++k) xs[k].bits = static_cast<std::uint16_t>(k % 31001);
    Map{"y = -x;"}(queue, {{"x", x}, {"y", y}});
    const BFloat16* const ys = elements_of<BFloat16>(y);
    Index wrong = 0;
    for (Index k = 0; k < x.size(); ++k) {
      wrong += ys[k].bits != cpu::to_bfloat16(-cpu::widen(xs[k])).bits;
    }
    EXPECT_EQ(wrong, 0);
  });
}

template <class Stored>
void check_dense_sums(Index rows, Index columns, int axis) {
  std::vector<Stored> xs(rows * columns);
  std::vector<float> sums(axis == 0 ? columns : rows), squares = sums;
  std::minstd_rand random;
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < columns; ++j) {
      const auto value = static_cast<float>(random() % 16) - 7;
      xs[i * columns + j] = cpu::round_to<Stored>(value);
      sums[axis == 0 ? j : i] += value;
      squares[axis == 0 ? j : i] += value * value;
    }
  }
  for_each_instruction_set([&](Queue& queue) {
    const Array<Stored> x{queue, {rows, columns}};
    std::ranges::copy(xs, elements_of<Stored>(x));
    const Array<float> y{queue, {std::ssize(sums)}};
    Reduce{"y = sum(x);"}(queue, {{"x", x}, {"y", y}}, {axis});
    EXPECT_TRUE(y.download(queue) == sums) << rows << " by " << columns;
    Reduce{"y = sum(x * x);"}(queue, {{"x", x}, {"y", y}}, {axis});
    EXPECT_TRUE(y.download(queue) == squares) << rows << " by " << columns;
  });
}

template <class Stored>
void check_dense_sums_of() {
  check_dense_sums<Stored>(1, 50003, 1);
  check_dense_sums<Stored>(9, 1501, 1);
  check_dense_sums<Stored>(37, 1501, 0);
  for (const Index length : {2, 3, 8}) check_dense_sums<Stored>(60000 / length + 1, length, 1);
}

TEST(CpuExpressions, DenseArraysAreAddedUpInF32) {
  check_dense_sums_of<float>();
  check_dense_sums_of<Float16>();
  check_dense_sums_of<BFloat16>();
  // Enough for prefetches.
  check_dense_sums<BFloat16>(4099, 4101, 0);
}

template <class C>
void check_dense_complex_sums(Index rows, Index columns, int axis) {
  std::vector<C> xs(rows * columns), sums(axis == 0 ? columns : rows);
  std::minstd_rand random;
  for (Index k = 0; k < rows * columns; ++k) {
    xs[k] = C(static_cast<float>(random() % 16) - 7, static_cast<float>(k % 5));
    sums[axis == 0 ? k % columns : k / columns] += xs[k];
  }
  for_each_instruction_set([&](Queue& queue) {
    const Array<C> x{queue, {rows, columns}}, y{queue, {std::ssize(sums)}};
    std::ranges::copy(xs, elements_of<C>(x));
    Reduce{"y = sum(x);"}(queue, {{"x", x}, {"y", y}}, {axis});
    EXPECT_TRUE(y.download(queue) == sums) << rows << " by " << columns;
  });
}

TEST(CpuExpressions, BothPartsOfComplexNumbersAreAddedUp) {
  for (const auto& [rows, columns] :
       {std::pair{1, 50003}, {37, 1501}, {9, 5003}, {4099, 2}, {4099, 4}, {70001, 8}}) {
    for (const int axis : {0, 1}) {
      check_dense_complex_sums<std::complex<float>>(rows, columns, axis);
      check_dense_complex_sums<std::complex<double>>(rows, columns, axis);
    }
  }
}

}  // namespace
}  // namespace headrace::testing
