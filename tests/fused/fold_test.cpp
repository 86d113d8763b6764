#include <sys/mman.h>

#include <algorithm>
#include <cmath>

#include "support/devices.hpp"
#include "support/expression_case.hpp"

namespace headrace::testing {
namespace {

using enum Type;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::IsNan;

const std::vector<std::string> unordered_folds{"sum", "prod", "min",  "max", "argmin", "argmax",
                                               "any", "all",  "mean", "var", "xor"};

Shape without(const Shape& shape, const Shape& axes, bool keeps_them) {
  Shape rest;
  for (Index axis = 0; axis < std::ssize(shape); ++axis) {
    const bool is_folded = std::ranges::count(axes, axis) != 0;
    if (!is_folded || keeps_them) rest.push_back(is_folded ? 1 : shape[axis]);
  }
  return rest;
}

/// A function of x that suits the fold, and makes it exact in any order.
Term term_for(const std::string& fold, const Term& x) {
  if (fold == "sum") return x;
  if (fold == "mean" || fold == "var") return is_floating(x.type) ? x : cast(f32, cast(i8, x));
  Term real = is_complex(x.type) ? operation("real", {x}) : x;
  if (x.type != boolean) {
    if (fold == "any") return operation(">", {real, literal(6)});
    if (fold == "all") return operation("<", {real, literal(7)});
    if (fold == "prod" && is_floating(x.type)) {
      return operation("copysign", {literal(1), operation("+", {real, literal(2)})});
    }
    if (fold == "prod") return operation("|", {x, literal(1)});
  }
  if (fold != "xor" && fold != "affine") return real;
  const Term spread = operation("*", {cast(u32, cast(i32, real)), literal(0x3779B1A7)});
  return operation("|", {spread, literal(0x10000)});
}

/// Host bytes that cost nothing until they are written, as all their pages are one page of zeros.
View untouched_zeros(Device cpu, Index size) {
  void* bytes = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (bytes == MAP_FAILED) throw std::bad_alloc{};
#ifdef MADV_HUGEPAGE
  madvise(bytes, size, MADV_HUGEPAGE);
#endif
  const std::shared_ptr<void> owner{bytes, [size](void* block) { munmap(block, size); }};
  return {Memory{cpu, bytes, size, false, owner}, u8, 0, {size}, {1}};
}

class Folds : public OnDevice {
 protected:
  /// Such a device gets few programs, most with one fold.
  bool emulated() { return is_emulated(queue().device()); }
  bool is_twin() { return GetParam().ends_with("wave64"); }

  void check_reduce(Type type, const Placement& x, const Shape& axes) {
    ExpressionCase call{queue(), x.shape};
    const Term input = call.input(type, x);
    for (const std::string fold : {"sum", "argmax"}) {
      if (emulated() && fold != "sum") continue;
      const Term result = reduced(fold, term_for(fold, input), x.shape, axes);
      call.output(result.type, {without(x.shape, axes, false)}, result);
    }
    EXPECT_EQ(call.reduce_fault(axes), "");
  }

  void check_scan(Type type, const Placement& x, int axis, Prefix prefix, Index y_offset = 0) {
    ExpressionCase call{queue(), x.shape};
    const Term input = call.input(type, x);
    for (const std::string fold : {"sum", "affine"}) {
      if (emulated() && fold != "affine") continue;
      const Term result = scanned(fold, term_for(fold, input), x.shape, axis, prefix);
      call.output(result.type, {x.shape, {}, {}, y_offset}, result);
    }
    EXPECT_EQ(call.scan_fault(axis, prefix), "");
  }

  /// One case for each schedule. m and n are multiples of 16.
  void check_reductions(Type type, Index m, Index n, std::size_t step) {
    struct Case {
      Placement x;
      Shape axes;
    };
    const std::vector<Case> cases{{{{m * n}}, {0}},
                                  {{{m + 1, n + 3}, {}, {}, 1}, {1}},
                                  {{{m * n / 4, 4}}, {1}},
                                  {{{m * n / 4, 4}}, {0}},
                                  {{{m, n}}, {0}},
                                  {{{m / 4, 3, n}}, {0, 2}},
                                  {{{m * n + 7}, {}, {}, 3}, {0}},
                                  {{{m / 4 + 1, 3, 2 * n + 1}, {}, {}, 2}, {0, 2}},
                                  {{{m, n}, {}, {}, 1}, {1}},
                                  {{{2, m * n / 2}, {}, {}, 4}, {1}},
                                  {{{m, n}}, {1}},
                                  {{{3, m * n / 4 + 1}}, {1}},
                                  {{{3, m * n / 4 + 1}}, {0}},
                                  {{{m * n / 4 + 1, 3}}, {0}},
                                  {{{m * n / 4 + 1, 3}}, {1}},
                                  {{{m + 1, n + 3}}, {0}},
                                  {{{m, n}, {1, 0}}, {0, 1}},
                                  {{{m, n}, {1, 0}, {-1, 2}}, {1}},
                                  {{{5, m, n / 4}, {}, {1, -1, 1}}, {1}}};
    for (const Case& c : sampled(cases, is_twin() ? cases.size() : step))
      check_reduce(type, c.x, c.axes);
  }

  void check_scans(Type type, Index m, Index n, std::size_t step) {
    struct Case {
      Placement x;
      int axis;
      Prefix prefix;
      Index y_offset = 0;
    };
    const std::vector<Case> cases{{{{m * n}}, 0, inclusive},
                                  {{{m * n / 16, 13}, {}, {}, 1}, 1, exclusive},
                                  {{{m * n / 4, 4}}, 0, exclusive},
                                  {{{m, n}}, 0, inclusive},
                                  {{{5, m * n / 8 - 1}, {}, {}, 1}, 1, inclusive, 1},
                                  {{{m * n}, {}, {}, 3}, 0, exclusive, 3},
                                  {{{m * n / 256, 256}, {}, {}, 2}, 1, inclusive, 1},
                                  {{{3, 4095}}, 1, exclusive},
                                  {{{m * n + 7}, {}, {}, 3}, 0, exclusive},
                                  {{{m * n}, {}, {-1}}, 0, inclusive},
                                  {{{m, n}}, 1, inclusive},
                                  {{{m * n / 4, 4}}, 1, inclusive},
                                  {{{3, m * n / 4 + 1}}, 1, exclusive},
                                  {{{3, m * n / 4 + 1}}, 0, inclusive},
                                  {{{m + 1, n + 3}}, 0, exclusive},
                                  {{{m, n}, {1, 0}}, 1, inclusive},
                                  {{{5, m, n / 4}, {}, {1, -1, 1}}, 1, exclusive}};
    for (const Case& c : sampled(cases, is_twin() ? cases.size() : step))
      check_scan(type, c.x, c.axis, c.prefix, c.y_offset);
  }

  /// An array of the whole shape, or that times one that broadcasts.
  Term random_input(Dice& dice, ExpressionCase& call, const Shape& shape) {
    Placement placement = dice.output(shape);
    if (!shape.empty() && dice.one_in(10)) placement.steps[0] = 0;
    Term x = call.input(dice.type(queue().device()), placement);
    if (!dice.one_in(3)) return x;
    const Type type = dice.type(queue().device());
    return operation("*", {x, call.input(can_meet(x.type, type) ? type : u8, dice.input(shape))});
  }

  void check_random_reductions(int first_seed, int cases, Index most) {
    for (int seed = first_seed; seed < first_seed + cases; ++seed) {
      Dice dice(seed);
      const Shape shape = dice.shape(most);
      Shape axes;
      for (Index axis = 0; axis < std::ssize(shape); ++axis) {
        if (dice.one_in(2) || shape.size() == 1) axes.push_back(axis);
      }
      ExpressionCase call{queue(), shape};
      const Term x = random_input(dice, call, shape);
      const Shape rest = without(shape, axes, dice.one_in(2));
      for (Index k = dice.from(1, 3); k > 0; --k) {
        std::string fold = dice.among(unordered_folds);
        if (count_of(shape) == 0 && is_among(fold, "min max argmin argmax mean")) fold = "sum";
        const Term result = reduced(fold, term_for(fold, x), shape, axes);
        call.output(result.type, dice.output(rest), result);
      }
      for (Index& axis : axes) axis -= dice.one_in(3) ? std::ssize(shape) : 0;
      ASSERT_EQ(call.reduce_fault(axes), "") << "seed " << seed;
    }
  }

  void check_random_scans(int first_seed, int cases, Index most) {
    for (int seed = first_seed; seed < first_seed + cases; ++seed) {
      Dice dice(seed);
      Shape shape = dice.shape(most);
      if (shape.empty()) shape = {1};
      const int rank = static_cast<int>(shape.size());
      const int axis = static_cast<int>(dice.from(0, rank - 1));
      const Prefix prefix = dice.one_in(2) ? inclusive : exclusive;
      ExpressionCase call{queue(), shape};
      const Term x = random_input(dice, call, shape);
      for (Index k = dice.from(1, 2); k > 0; --k) {
        const std::string fold = dice.one_in(4) ? "affine" : dice.among(unordered_folds);
        const Term result = scanned(fold, term_for(fold, x), shape, axis, prefix);
        call.output(result.type, dice.output(shape), result);
      }
      ASSERT_EQ(call.scan_fault(dice.one_in(3) ? axis - rank : axis, prefix), "")
          << "seed " << seed;
    }
  }

  /// Values whose sum depends on the order.
  Array<float> uniform(Index size) {
    Dice dice{7};
    std::vector<float> values(size);
    for (float& value : values) value = static_cast<float>(dice.bits() >> 40) * 0x1p-24F;
    return array(values);
  }

  bool has_room_for(Index bytes) {
    return info().max_allocation_bytes >= bytes && info().memory_bytes >= 2 * bytes;
  }
};
ON_EVERY_DEVICE(Folds);

TEST_P(Folds, SmallReductionsOfEveryLayout) { check_reductions(f32, 32, 80, 2); }

TEST_P(Folds, SmallScansOfEveryLayout) {
  if (is_twin()) GTEST_SKIP() << "too many programs";
  check_scans(f32, 32, 80, 3);
}

TEST_P(Folds, LargeReductionsOfEveryLayout) {
  check_reductions(f32, 400, 528, 1);
  for (const Type type : {i8, f16, c64}) check_reductions(type, 144, 272, 10);
}

TEST_P(Folds, LinesOfEveryAlignmentAreReducedWithTheirOtherOperands) {
  if (is_twin()) GTEST_SKIP() << "too many programs";
  const Shape shape{67, 2, 261};
  for (const Shape& axes : {Shape{2}, Shape{0, 2}}) {
    ExpressionCase call{queue(), shape};
    const Term scale = call.input(i8, {{67, 1, 1}});
    const Term x = call.input(i16, {shape, {}, {-1, 1, 1}, 3});
    const Term alike = call.input(i8, {shape, {}, {-1, 1, 1}, 11});
    const Term unlike = call.input(i16, {shape});
    const Term term = operation("+", {operation("*", {scale, x}), operation("^", {alike, unlike})});
    for (const std::string fold : {"sum", "argmin"}) {
      const Term result = reduced(fold, term, shape, axes);
      call.output(result.type, {without(shape, axes, false)}, result);
    }
    EXPECT_EQ(call.reduce_fault(axes), "");
  }
}

TEST_P(Folds, LargeScansOfEveryLayout) {
  check_scans(f32, 400, 528, 1);
  for (const Type type : {u8, f16, c64}) check_scans(type, 144, 272, 9);
}

// With no other fold beside it, a sum takes its segments' totals in another order.
TEST_P(Folds, LargeRunningSumsAreExact) {
  for (const Shape& shape : {Shape{3, 20'001}, Shape{3, emulated() ? 16'385 : 1'100'003}}) {
    ExpressionCase call{queue(), shape};
    const Term result = scanned("sum", call.input(i32, {shape, {}, {}, 1}), shape, 1, exclusive);
    call.output(result.type, {shape, {}, {}, 1}, result);
    EXPECT_EQ(call.scan_fault(1, exclusive), "");
  }
}

// Each place takes the latest mark, so any two terms that change places can change a result.
TEST_P(Folds, LongScansKeepTheOrderOfTheirTerms) {
  const Index length = emulated() ? 40'000 : 3'000'001;
  for (const Type type : emulated() ? std::vector{i16} : std::vector{i16, i32, i64}) {
    const View x = queue().allocate(type, {length});
    Map{"x = index() % 211 == 0 ? index() / 211 + 1 : 0;"}(queue(), {{"x", x}});
    Scan{"x = fold(x, 0, a, b, b != 0 ? b : a);"}(queue(), {{"x", x}}, 0);
    const Array<std::int64_t> right{queue(), {}};
    Reduce{"right = sum(x == index() / 211 + 1);"}(queue(), {{"x", x}, {"right", right}});
    EXPECT_THAT(right.download(queue()), ElementsAre(length)) << name_of(type);
  }
}

TEST_P(Folds, RandomReductionsMatchTheEvaluator) {
  check_random_reductions(is_twin() ? 200 : 0, emulated() ? 1 : 200, 600);
  check_random_reductions(is_twin() ? 2000 : 1000, emulated() ? 1 : 30, 150'000);
}

TEST_P(Folds, RandomScansMatchTheEvaluator) {
  check_random_scans(is_twin() ? 200 : 0, emulated() ? 1 : 200, 600);
  check_random_scans(is_twin() ? 2000 : 1000, emulated() ? 1 : 30, 150'000);
}

// The rows have: ties far apart; two NaNs after the extremes; only -inf; only NaN.
TEST_P(Folds, ExtremesTakeTheFirstTieAndTheFirstNan) {
  if (is_twin()) GTEST_SKIP() << "too many programs";
  constexpr Index n = 20'000;
  std::vector<Number> values(4 * n);
  for (const Index row : {0, 1}) {
    for (const Index k : {4097, 4098, 19'999}) values[row * n + k].value = 5;
    for (const Index k : {300, 12'000}) values[row * n + k].value = -5;
  }
  values[n + 9001].value = values[n + 17'000].value = NAN;
  std::fill_n(&values[2 * n], n, Number{-HUGE_VALL});
  std::fill_n(&values[3 * n], n, Number{NAN});
  const Shape shape{4, n};
  for (const Shape& order : {Shape{0, 1}, Shape{1, 0}}) {
    ExpressionCase reduce{queue(), shape};
    ExpressionCase scan{queue(), shape};
    const Term x = reduce.input(f32, {shape, order}, values);
    scan.input(f32, {shape, order}, values);
    for (const std::string fold : {"min", "max", "argmin", "argmax"}) {
      const Term result = reduced(fold, x, shape, {1});
      reduce.output(result.type, {{4}}, result);
      scan.output(result.type, {shape, order}, scanned(fold, x, shape, 1, exclusive));
    }
    EXPECT_EQ(reduce.reduce_fault({1}), "");
    EXPECT_EQ(scan.scan_fault(1, exclusive), "");
  }
}

TEST_P(Folds, SmallFoldsOfNoElements) {
  if (is_twin()) GTEST_SKIP() << "too many programs";
  const Array<float> x{queue(), {2, 0}};
  const std::vector<float> nines{9, 9};
  const std::vector results{array(nines), array(nines), array(nines), array(nines)};
  Reduce{
      "s += sum(x) + any(x); p = prod(x) + all(x); m = mean(x); f = fold(x, 7, a, b, a + b - 7)"}(
      queue(),
      {{"x", x}, {"s", results[0]}, {"p", results[1]}, {"m", results[2]}, {"f", results[3]}}, {1});
  EXPECT_THAT(results[0].download(queue()), Each(9));
  EXPECT_THAT(results[1].download(queue()), Each(2));
  EXPECT_THAT(results[2].download(queue()), Each(IsNan()));
  EXPECT_THAT(results[3].download(queue()), Each(7));
}

TEST_P(Folds, AScanInPlaceGivesTheSameBitsTwice) {
  if (is_twin()) GTEST_SKIP() << "too many programs";
  const auto run = [&] {
    const auto x = array(std::vector(250'000, 0.1F));
    Scan{"x = sum(x)"}(queue(), {{"x", x}}, 0);
    return x.download(queue());
  };
  const std::vector<float> first = run();
  EXPECT_NEAR(first.back(), 25'000, 1);
  for (int again = 0; again < 3; ++again) EXPECT_TRUE(run() == first);
}

TEST_P(Folds, AReductionGivesTheSameBitsTwice) {
  if (is_twin()) GTEST_SKIP() << "too many programs";
  const View x{uniform(1'000'000).memory(), f32, 0, {1000, 1000}, {1000, 1}};
  const Reduce spread{"y = sum(x) + var(x)"};
  for (const Extents& axes : {Extents{0}, Extents{1}, Extents{0, 1}}) {
    const Array<float> y{queue(), axes.rank() == 1 ? Extents{1000} : Extents{}};
    spread(queue(), {{"x", x}, {"y", y}}, axes);
    const std::vector<float> first = y.download(queue());
    spread(queue(), {{"x", x}, {"y", y}}, axes);
    EXPECT_EQ(y.download(queue()), first);
  }
}

TEST_P(Folds, VarianceSurvivesALargeMean) {
  if (is_twin()) GTEST_SKIP() << "too many programs";
  std::vector<float> values(100'000, 10'000);
  for (std::size_t k = 0; k < values.size(); k += 2) values[k] += 2;
  const Array<float> y{queue(), {}};
  Reduce{"y = var(x)"}(queue(), {{"x", array(values)}, {"y", y}});
  EXPECT_NEAR(y.download(queue())[0], 1, 1e-3);
}

TEST_P(Folds, ASumOfTwoToThe28IsGoodToSixDigits) {
  constexpr Index side = Index{1} << 14;
  if (is_twin()) GTEST_SKIP() << "its device runs this";
  if (!has_room_for(4 * side * side)) LEAVE_WITHOUT("gpu", "it takes 1 GiB");
  const Array<float> row = uniform(side);
  const Array<float> x{queue(), {side, side}};
  const Array<float> y{queue(), {}};
  Map{"x = row"}(queue(), {{"x", x}, {"row", row}});
  Reduce{"y = sum(x)"}(queue(), {{"x", x}, {"y", y}});
  double exact = 0;
  for (const float value : row.download(queue())) exact += double{value} * side;
  EXPECT_NEAR(y.download(queue())[0] / exact, 1, 1e-6);
}

// From 128 MiB, these have larger groups.
TEST_P(Folds, LargeUnalignedArraysAreScannedAndReduced) {
  if (is_twin()) GTEST_SKIP() << "too many programs";
  const Index rows = 1101;
  const Index columns = 32001;
  const View x = queue().allocate(i32, {rows, columns});
  Map{"x = index(1) % 7;"}(queue(), {{"x", x}});
  Scan{"x = sum(x);"}(queue(), {{"x", x}}, 0);
  const Array<std::int64_t> right{queue(), {}};
  Reduce{"right = sum(x == (index(0) + 1) * (index(1) % 7));"}(queue(),
                                                               {{"x", x}, {"right", right}});
  EXPECT_THAT(right.download(queue()), ElementsAre(rows * columns));
  const Array<std::int64_t> sums{queue(), {columns}};
  Reduce{"sums = sum(x);"}(queue(), {{"x", x}, {"sums", sums}}, {0});
  std::vector<std::int64_t> expected(columns);
  for (Index j = 0; j < columns; ++j) expected[j] = rows * (rows + 1) / 2 * (j % 7);
  EXPECT_TRUE(sums.download(queue()) == expected);
}

// From 128 MiB, a chained scan prefetches.
TEST_P(Folds, LargeLinesAreScannedToTheirEnds) {
  const Index length = 12'000'001;
  const View x = queue().allocate(i32, {3, length});
  full(queue(), x, 2);
  Scan{"x = sum(x);"}(queue(), {{"x", x}}, 1);
  const Array<std::int64_t> right{queue(), {}};
  Reduce{"right = sum(x == 2 * index(1) + 2);"}(queue(), {{"x", x}, {"right", right}});
  EXPECT_THAT(right.download(queue()), ElementsAre(3 * length));
}

TEST_P(Folds, ArgmaxCountsPast32Bits) {
  constexpr Index size = (Index{1} << 32) + 8;
  if (emulated() || !has_room_for(size)) LEAVE_WITHOUT("gpu", "it takes 4 GiB");
  const bool is_cpu = info().backend == Backend::cpu;
  const View x = is_cpu ? untouched_zeros(queue().device(), size) : queue().allocate(u8, {size});
  if (!is_cpu) Map{"x = 0"}(queue(), {{"x", x}});
  Map{"x = 1"}(queue(), {{"x", x.slice(size - 1, 1)}});
  const Array<std::int64_t> place{queue(), {}};
  Reduce{"place = argmax(x)"}(queue(), {{"x", x}, {"place", place}});
  EXPECT_THAT(place.download(queue()), ElementsAre(size - 1));
}

}  // namespace
}  // namespace headrace::testing
