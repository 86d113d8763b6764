// Maps, reductions and scans whose short or unaligned axes make a GPU work on tiles.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "gpu/fused/tiles.hpp"
#include "support/devices.hpp"
#include "support/expression_case.hpp"

namespace headrace::testing {
namespace {

using enum Type;

class Tiles : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    if (GetParam().ends_with("wave64")) GTEST_SKIP() << "tiles make no use of warps";
  }

  /// Extents that are mostly short and odd, and then one that makes the work large enough.
  static Placement draw(Dice& dice) {
    Placement x{.shape = {}, .shift = dice.from(0, 7)};
    for (Index k = dice.from(1, 3); k > 0; --k)
      x.shape.push_back(dice.among<Index>({2, 3, 5, 8, 17, k == 1 ? 257 : 33}));
    const Index rest = gpu::least_tiled_points * dice.from(1, 4) / count_of(x.shape) + 2;
    x.shape.insert(x.shape.begin() + dice.from(0, std::ssize(x.shape)), rest);
    x.order.resize(x.shape.size());
    std::iota(x.order.begin(), x.order.end(), 0);
    for (Index k = std::ssize(x.order) - 1; k > 0; --k)
      std::swap(x.order[k], x.order[dice.from(0, k)]);
    // Gaps between the rows, or a slowest axis that runs backwards.
    x.steps.assign(x.shape.size(), 1);
    x.steps[x.order[0]] = dice.among<Index>({1, 1, 2, -1});
    return x;
  }

  int cases() { return is_emulated(queue().device()) ? 1 : 40; }

  void check_map(Type type, const Placement& x, const Shape& other, Index y_shift) {
    ExpressionCase call{queue(), x.shape};
    const Term sum = operation("+", {call.input(type, x), call.input(type, {other})});
    call.output(type, {x.shape, {}, {}, y_shift}, sum);
    EXPECT_EQ(call.map_fault(), "");
  }

  void check_fold(const std::string& fold, Type type, const Placement& x, const Shape& axes) {
    ExpressionCase call{queue(), x.shape};
    const Term result = reduced(fold, call.input(type, x), x.shape, axes);
    Shape kept = x.shape;
    for (const Index axis : axes) kept[axis] = 1;
    call.output(result.type, {kept}, result);
    EXPECT_EQ(call.reduce_fault(axes), "") << fold;
  }

  void check_running(const std::string& fold, Type type, const Placement& x, int axis,
                     Prefix prefix) {
    ExpressionCase call{queue(), x.shape};
    const Term result = scanned(fold, call.input(type, x), x.shape, axis, prefix);
    call.output(result.type, {x.shape, x.order, {}, 1}, result);
    EXPECT_EQ(call.scan_fault(axis, prefix), "") << fold;
  }
};
ON_EVERY_DEVICE(Tiles);

TEST_P(Tiles, SmallUnalignedRowsAreWrittenByOverlappingTiles) {
  check_map(u8, {{17, 1001}, {1, 0}, {}, 3}, {17, 1}, 5);
  check_running("max", i16, {{13, 1501}, {}, {}, 1}, 0, inclusive);
}

TEST_P(Tiles, SmallUnalignedOutputsMayBeInputs) {
  const Shape shape{17, 1001};
  ExpressionCase call{queue(), shape};
  const Term y = call.input(i16, {shape, {}, {}, 1});
  call.overwrite(y, operation("+", {y, call.input(i16, {shape, {1, 0}})}));
  EXPECT_EQ(call.map_fault(), "");
}

TEST_P(Tiles, SmallShortFolds) {
  check_fold("argmax", u8, {{2341, 7}, {}, {}, 1}, {1});
  // Its places descend in memory, so the last of equal terms comes first.
  if (!is_emulated(queue().device())) check_fold("argmax", u8, {{501, 33}, {}, {1, -1}}, {1});
}

TEST_P(Tiles, SmallFoldsAndScansDownFewColumns) {
  check_fold("var", f32, {{1201, 5, 3}, {}, {}, 1}, {0, 2});
  check_running("sum", i32, {{6007, 3}, {}, {}, 1}, 0, exclusive);
}

TEST_P(Tiles, RandomShapes) {
  for (int seed = 0; seed < cases(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const Placement x = draw(dice);
    const Type type = dice.among<Type>({u8, i16, i32, f32, i64});
    const auto axis = static_cast<int>(dice.from(0, std::ssize(x.shape) - 1));
    Shape axes{axis};
    if (const Index more = dice.from(0, std::ssize(x.shape) - 1); more != axis)
      axes.push_back(more);
    Shape other = x.shape;
    for (const Index each : axes) other[each] = 1;
    check_map(type, x, other, dice.from(0, 7));
    check_fold(dice.among<std::string>({"sum", "max", "argmin"}), type, x, axes);
    check_running(dice.one_in(2) ? "sum" : "max", type, x, axis,
                  dice.one_in(2) ? inclusive : exclusive);
  }
}

// A run measures from its first term, so an outlier there is its worst case.
TEST_P(Tiles, VarianceKeepsItsDigitsAfterAnOutlier) {
  constexpr Index rows = 170;
  constexpr Index length = 100;
  std::vector<float> values(rows * length);
  for (Index k = 0; k < rows * length; ++k)
    values[k] = 1e4F + (k % length == 0 ? 1000.1F : static_cast<float>(k % 7) / 8);
  const Array<float> x = array(values);
  Array<float> y{queue(), {rows}};
  Reduce{"y = var(x)"}(queue(), {{"x", x.reshape({rows, length})}, {"y", y}}, {1});
  const std::vector<float> found = y.download(queue());
  for (Index row = 0; row < rows; ++row) {
    const std::span terms = std::span{values}.subspan(row * length, length);
    const double mean = std::accumulate(terms.begin(), terms.end(), 0.0) / length;
    double squares = 0;
    for (const float term : terms) squares += (term - mean) * (term - mean);
    ASSERT_NEAR(found[row] / (squares / length), 1, 2e-5) << "row " << row;
  }
}

}  // namespace
}  // namespace headrace::testing
