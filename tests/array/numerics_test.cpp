// Python's tests compare with NumPy. These put the formulas before the sanitizers.

#include <cmath>

#include "support/devices.hpp"

namespace headrace::testing {
namespace {

Tensor some_reals(const std::vector<double>& values) {
  return asarray(values, Device::open("cpu"));
}

std::vector<double> reals_of(const Tensor& x) { return x.to_vector<double>(); }

TEST(Numerics, LeaveOutNans) {
  const Tensor x = some_reals({4, NAN, 1, 7});
  EXPECT_EQ(reals_of(stack({nansum(x), nanprod(x), nanmean(x), nanvar(x), nanmin(x), nanmax(x),
                            nanmedian(x), nanquantile(x, 0.25)})),
            (std::vector<double>{12, 28, 4, 6, 1, 7, 4, 2.5}));
  EXPECT_EQ(nanargmax(x).item<Index>(), 3);
  EXPECT_EQ(reals_of(nan_to_num(x, {.nan = 9})), (std::vector<double>{4, 9, 1, 7}));
}

TEST(Numerics, FollowTheirFormulas) {
  const Tensor x = some_reals({0, 1, 3});
  const Tensor y = some_reals({2, 4, 2});
  EXPECT_EQ(average(x, y).mean.item<double>(), 1.25);
  EXPECT_EQ(cov(some_reals({1, 3}).reshape({1, 2})).item<double>(), 2);
  EXPECT_EQ(reals_of(gradient(x, 0)), (std::vector<double>{1, 1.5, 2}));
  EXPECT_EQ(trapezoid(y, diff(x)).item<double>(), 9);
  EXPECT_EQ(reals_of(interp(some_reals({-1, 2, 5}), x, y, 7)), (std::vector<double>{7, 3, 2}));
  EXPECT_EQ(reals_of(kron(x.slice(1, 2), y.slice(0, 2))), (std::vector<double>{2, 4, 6, 12}));
  EXPECT_EQ(bits_as(x, Type::u32).to_vector<Index>()[3], 0x3FF00000);
  EXPECT_EQ(reals_of(reduceat(Elementwise::add, y, arange(0, 3, 2, like(x, {Type::i64})))),
            (std::vector<double>{6, 2}));
  EXPECT_EQ(reals_of(lexsort(std::array{-x, y})), (std::vector<double>{2, 0, 1}));
  EXPECT_EQ(reals_of(digitize(y, x)), (std::vector<double>{2, 3, 2}));
  EXPECT_EQ(reals_of(setdiff1d(union1d(x, y), x)), (std::vector<double>{2, 4}));
}

}  // namespace
}  // namespace headrace::testing
