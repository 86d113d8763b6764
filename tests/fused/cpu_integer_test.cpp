// Integer arithmetic on the CPU, in chains and in loops, in each instruction set.

#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>
#include <random>
#include <set>

#include "headrace/array.hpp"
#include "headrace/expression.hpp"
#include "support/host_elements.hpp"
#include "support/instruction_sets.hpp"

namespace headrace::testing {
namespace {

/// Holds every sum and quotient exactly.
__extension__ using Exact = __int128;

Exact product(Exact x, Exact y) {
  return static_cast<std::uint64_t>(x) * static_cast<std::uint64_t>(y);  // NOLINT: it must wrap
}
Exact quotient(Exact x, Exact y) { return y == 0 ? 0 : x / y; }
Exact modulo(Exact x, Exact y) { return y == 0 ? 0 : x % y; }

/// Every byte. Of wider types, small numbers, those around powers of two, and some of each length.
template <class T>
std::vector<T> telling_values() {
  std::set<T> values;
  std::mt19937_64 random;
  const auto add = [&](std::uint64_t value) {
    values.insert({static_cast<T>(value), static_cast<T>(0 - value)});
  };
  for (std::uint64_t k = 0; k <= (sizeof(T) == 1 ? 128 : 20); ++k) add(k);
  for (std::size_t bit = 0; bit < 8 * sizeof(T); ++bit) {
    const std::uint64_t power = std::uint64_t{1} << bit;
    for (const std::uint64_t value : {power - 1, power, power + 1, power + random() % power})
      add(value);
  }
  return {values.begin(), values.end()};
}

/// Tries each telling y, as a uniform value and as an array. The xs are those values too, and
/// the multiples of y next to them and one less, where a quotient changes.
template <class T>
class IntegerMaps {
 public:
  explicit IntegerMaps(Queue& queue) : queue_{queue} {
    const Index count = std::ssize(values_);
    for (Index row = 0; row < count; ++row) {
      const T y = values_[row];
      for (Index k = 0; k < columns_; ++k) {
        const T x = values_[k % count];
        const Exact near_multiple = x - modulo(x, y) - k / count % 2;
        elements_of<T>(x_)[row * columns_ + k] = k < count ? x : static_cast<T>(near_multiple);
        elements_of<T>(y_)[row * columns_ + k] = y;
      }
    }
  }

  void check(const std::string& text, Exact (*definition)(Exact, Exact)) {
    const Map map{"unused = x; unused = y; r = " + text};
    std::vector<T> expected(x_.size());
    std::transform(elements_of<T>(x_), elements_of<T>(x_) + x_.size(), elements_of<T>(y_),
                   expected.begin(), [&](T x, T y) { return static_cast<T>(definition(x, y)); });
    const Array<T> whole{queue_, x_.shape()}, by_rows{queue_, x_.shape()};
    map(queue_, {{"x", x_}, {"y", y_}, {"r", whole}});
    for (Index row = 0; row < std::ssize(values_); ++row) {
      map(queue_,
          {{"x", row_of(x_, row, 1)}, {"y", row_of(y_, row, 0)}, {"r", row_of(by_rows, row, 1)}});
    }
    EXPECT_TRUE(whole.download(queue_) == expected) << text << " in " << name_of(type_of<T>);
    EXPECT_TRUE(by_rows.download(queue_) == expected)
        << text << " with a uniform y in " << name_of(type_of<T>);
  }

 private:
  View row_of(const View& matrix, Index row, Index stride) const {
    return {matrix.memory(), type_of<T>, row * columns_ * Index{sizeof(T)}, {columns_}, {stride}};
  }

  Queue& queue_;
  std::vector<T> values_ = telling_values<T>();
  // A row of short integers ends with a short pass of its chain.
  Index columns_ = (3 * std::ssize(values_) + 255) / 256 * 256 + 64;
  Array<T> x_{queue_, {std::ssize(values_), columns_}};
  Array<T> y_{queue_, x_.shape()};
};

template <class T>
void check_integer_maps(Queue& queue) {
  static constexpr Exact bits = 8 * sizeof(T);
  static constexpr auto wrapped = [](Exact value) { return Exact{static_cast<T>(value)}; };
  IntegerMaps<T> maps{queue};
  maps.check("x / y", quotient);
  maps.check("x % y", modulo);
  maps.check("x / 7 + x % y", [](Exact x, Exact y) { return x / 7 + modulo(x, y); });
  maps.check("y / (x + 1)", [](Exact x, Exact y) { return quotient(y, wrapped(x + 1)); });
  maps.check("x << y", [](Exact x, Exact y) { return y < 0 || y >= bits ? 0 : x << y; });
  maps.check("x >> y", [](Exact x, Exact y) { return x >> (y < 0 || y >= bits ? bits : y); });
  maps.check("y - (x * y + 3) * x",
             [](Exact x, Exact y) { return y - product(product(x, y) + 3, x); });
  maps.check("-(x * x) - y", [](Exact x, Exact y) { return -product(x, x) - y; });
  maps.check("~x & y | (x ^ y) >> 1", [](Exact x, Exact y) { return (~x & y) | (x ^ y) >> 1; });
  maps.check("min(x, y) - 2 * max(abs(x), y)", [](Exact x, Exact y) {
    return std::min(x, y) - 2 * std::max(wrapped(x < 0 ? -x : x), y);
  });
  // One chain has both signs.
  using Other =
      std::conditional_t<std::is_signed_v<T>, std::make_unsigned_t<T>, std::make_signed_t<T>>;
  maps.check(std::string{name_of(type_of<T>)} + "(" + std::string{name_of(type_of<Other>)} +
                 "(x) >> 2) / y",
             [](Exact x, Exact y) { return quotient(wrapped(static_cast<Other>(x) >> 2), y); });
}

TEST(CpuIntegers, MapsAreExactAtEveryEdge) {
  for_each_instruction_set([](Queue& queue) {
    check_integer_maps<std::uint8_t>(queue);
    check_integer_maps<std::int8_t>(queue);
    check_integer_maps<std::uint16_t>(queue);
    check_integer_maps<std::int16_t>(queue);
    check_integer_maps<std::uint32_t>(queue);
    check_integer_maps<std::int32_t>(queue);
    check_integer_maps<std::uint64_t>(queue);
    check_integer_maps<std::int64_t>(queue);
  });
}

template <class T>
void check_large_integer_maps() {
  // Each row ends in a block that is not a whole pass of the loop.
  static constexpr Index columns = 8256 / sizeof(T);
  static constexpr Index rows = 1600;
  Queue host{Device::open("cpu")};
  const Array<T> x{host, {rows, columns}}, y{host, {rows, columns}}, b{host, {rows, 1}};
  T* const xs = elements_of<T>(x);
  T* const bs = elements_of<T>(b);
  for (Index k = 0; k < x.size(); ++k) xs[k] = static_cast<T>(k % 251 - 125);
  std::iota(bs, bs + rows, static_cast<T>(-9));
  const auto check = [&](Queue& queue, const std::string& text, auto definition) {
    Map{text}(queue, {{"x", x}, {"b", b}, {"y", y}});
    const T* const ys = elements_of<T>(y);
    Index wrong = 0;
    for (Index k = 0; k < rows * columns; ++k) {
      wrong += ys[k] != static_cast<T>(definition(xs[k], bs[k / columns]));
    }
    EXPECT_EQ(wrong, 0) << text << " in " << name_of(type_of<T>);
  };
  for_each_instruction_set([&](Queue& queue) {
    check(queue, "y = max(x ^ b, b)", [](T p, T q) { return std::max(static_cast<T>(p ^ q), q); });
    // No chain has a choice, so the last loop of each of these streams.
    const std::string choice = "t = x == 7 ? 7 : x; y = ";
    check(queue, choice + "t + b", std::plus{});
    check(queue, choice + "t - b", std::minus{});
    check(queue, choice + "t * b", std::multiplies{});
    check(queue, choice + "t & b", std::bit_and{});
    check(queue, choice + "t | b", std::bit_or{});
    check(queue, choice + "t ^ b", std::bit_xor{});
    check(queue, choice + "min(t, b)", [](T p, T q) { return std::min(p, q); });
    check(queue, choice + "max(t, b)", [](T p, T q) { return std::max(p, q); });
    check(queue, "y = x / b", [](T p, T q) { return q == 0 ? 0 : p / q; });
    check(queue, "y = x % b", [](T p, T q) { return q == 0 ? 0 : p % q; });
  });
}

TEST(CpuIntegers, ChainsAndLoopsStreamLargeOutputs) {
  check_large_integer_maps<std::uint8_t>();
  check_large_integer_maps<std::int16_t>();
  check_large_integer_maps<std::int64_t>();
}

template <class T>
void check_dense_integer_sums(Index rows, Index columns, int axis) {
  using Sum = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
  std::vector<T> xs(rows * columns);
  std::vector<Sum> sums(axis == 0 ? columns : rows);
  std::mt19937_64 random;
  for (Index k = 0; k < rows * columns; ++k) {
    // Most are extreme, so that a sum in too few bits would overflow.
    xs[k] = k % 5 == 0 ? static_cast<T>(random()) : std::numeric_limits<T>::max();
    Sum& sum = sums[axis == 0 ? k % columns : k / columns];
    sum = static_cast<Sum>(Exact{sum} + xs[k]);
  }
  for_each_instruction_set([&](Queue& queue) {
    const Array<T> x{queue, {rows, columns}};
    const Array<Sum> y{queue, {std::ssize(sums)}};
    std::ranges::copy(xs, elements_of<T>(x));
    Reduce{"y = sum(x)"}(queue, {{"x", x}, {"y", y}}, {axis});
    EXPECT_TRUE(y.download(queue) == sums)
        << rows << " x " << columns << " of " << name_of(type_of<T>);
  });
}

template <class... T>
void check_dense_integer_sums() {
  for (const auto& [rows, columns] : {std::pair{9, 16001},
                                      {1, 300007},
                                      {2, 600011},
                                      {4099, 2},
                                      {4099, 4},
                                      {9001, 8},
                                      {301, 77},
                                      {250, 1030}}) {
    for (const int axis : {0, 1}) (check_dense_integer_sums<T>(rows, columns, axis), ...);
  }
}

TEST(CpuIntegers, DenseArraysAreAddedUpIn64Bits) {
  check_dense_integer_sums<std::int8_t, std::int16_t, std::int32_t, std::int64_t>();
  check_dense_integer_sums<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>();
}

}  // namespace
}  // namespace headrace::testing
