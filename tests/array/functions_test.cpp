// The functions of tensors as C++ spells them. Python's tests compare far more values with NumPy.

#include <cfloat>

#include "array/on_cpu.hpp"

namespace headrace::testing {
namespace {

TEST_F(CpuTensors, NumbersTakeTheTypeOfTheTensorsThatTheyMeet) {
  const Tensor bytes = asarray<std::int8_t>({-7, 7});
  EXPECT_EQ((2.0 * ones({1}, {Type::f16})).type(), Type::f16);
  EXPECT_EQ((bytes + 1).type(), Type::i8);
  EXPECT_EQ((bytes + Operand{std::int64_t{1}, Type::u8}).type(), Type::i16);
  EXPECT_EQ((ones({1}, {Type::f32}) * std::complex{0.0, 1.0}).type(), Type::c32);
  EXPECT_HOLDS(bytes / 2, {2}, {-3.5, 3.5});
  EXPECT_HOLDS(bytes % 3, {2}, {2, 1});
  EXPECT_HOLDS(where(!(bytes < 0), 1 - bytes, ~bytes << 1), {2}, {12, -6});
  EXPECT_HOLDS(clip(bytes, {}, 3), {2}, {-7, 3});
  EXPECT_REFUSED([&] { bytes + 300; }, "add: 300 does not fit i8");
  EXPECT_REFUSED([&] { bytes /= 2; }, "divide: the result is f64", Error::Kind::wrong_type);
}

TEST_F(CpuTensors, MakeTrianglesGridsAndTensorsLikeOthers) {
  const Tensor x = counting({2, 2});
  EXPECT_HOLDS(tril(x + 1), {2, 2}, {1, 0, 3, 4});
  EXPECT_HOLDS(triu(x, 1), {2, 2}, {0, 1, 0, 0});
  EXPECT_HOLDS(full_like(x, 7) + ones_like(x) + zeros_like(x), {2, 2}, {8, 8, 8, 8});
  EXPECT_EQ(empty_like(x).type(), Type::i64);
  EXPECT_EQ(ones_like(x, {Type::f16}).type(), Type::f16);
  EXPECT_HOLDS(linspace(0, 1, 2, {}, Endpoint::excluded), {2}, {0, 0.5});
  const std::array vectors{counting({3}), counting({2})};
  EXPECT_HOLDS(meshgrid(vectors)[0], {2, 3}, {0, 1, 2, 0, 1, 2});
  EXPECT_HOLDS(meshgrid(vectors, Indexing::ij)[0], {3, 2}, {0, 0, 1, 1, 2, 2});
}

TEST_F(CpuTensors, SpecialFunctionsKeepTheirIdentities) {
  using namespace special;
  for (const Type type : {Type::f32, Type::f64}) {
    const Tensor p = linspace(0.01, 0.99, 9, {type});
    const Tensor x = p * 20 - 7.5;
    const auto error = [](const Tensor& a, const Tensor& b) { return max(abs(a - b)); };
    for (const Tensor& each :
         {error(erf(erfinv(p)), p), error(erfc(p), 1 - erf(p)), error(ndtr(ndtri(p)), p),
          error(expit(logit(p)), p), error(gammaln(x + 1) - gammaln(x), log(abs(x))),
          error(digamma(x + 1) - digamma(x), 1 / x), error(rel_entr(p, 2), -entr(p) - xlogy(p, 2))})
      EXPECT_LT(each.item<double>(), 200 * finfo(type).eps);
  }
  EXPECT_REFUSED([] { erf(ones({1}, {Type::c32})); }, "erf: it does not take c32",
                 Error::Kind::wrong_type);
}

TEST(CpuTypes, HaveTheirLimits) {
  const auto limits = [](Type type) {
    const FloatInfo info = finfo(type);
    EXPECT_EQ(info.min, -info.max);
    return std::tuple{info.bits, info.eps, info.max, info.smallest_normal};
  };
  EXPECT_EQ(limits(Type::f64), std::tuple(64, DBL_EPSILON, DBL_MAX, DBL_MIN));
  EXPECT_EQ(limits(Type::c32), std::tuple(32, FLT_EPSILON, FLT_MAX, FLT_MIN));
  EXPECT_EQ(limits(Type::f16), std::tuple(16, 0x1p-10, 65504, 0x1p-14));
  EXPECT_EQ(limits(Type::e4m3), std::tuple(8, 0.125, 448, 0x1p-6));
  EXPECT_EQ(limits(Type::e5m2), std::tuple(8, 0.25, 57344, 0x1p-14));
  EXPECT_EQ(iinfo(Type::i64).min, INT64_MIN);
  EXPECT_EQ(iinfo(Type::i8).max, 127);
  EXPECT_EQ(iinfo(Type::u64).max, UINT64_MAX);
  EXPECT_TRUE(can_cast(Type::u8, Type::i16));
  EXPECT_FALSE(can_cast(Type::i32, Type::f32));
  EXPECT_REFUSED([] { finfo(Type::i8); }, "finfo: i8", Error::Kind::wrong_type);
  EXPECT_REFUSED([] { iinfo(Type::f32); }, "iinfo: f32", Error::Kind::wrong_type);
}

TEST_F(CpuTensors, AreCreated) {
  EXPECT_EQ(zeros({2}).type(), Type::f64);
  EXPECT_EQ(full({2}, 7).type(), Type::i64);
  EXPECT_EQ(linspace(0, std::complex{0.0, 1.0}, 2).type(), Type::c64);
  EXPECT_HOLDS(full({2, 2}, counting({2})), {2, 2}, {0, 1, 0, 1});
  EXPECT_HOLDS(arange(1, 0, -0.5), {2}, {1, 0.5});
  EXPECT_HOLDS(linspace(0, 1, 3), {3}, {0, 0.5, 1});
  EXPECT_HOLDS(eye(2, 3, 1), {2, 3}, {0, 1, 0, 0, 0, 1});
}

TEST_F(CpuTensors, AreRearranged) {
  const Tensor x = counting({2, 3});
  EXPECT_HOLDS(permute_dims(x, {1, 0}), {3, 2}, {0, 3, 1, 4, 2, 5});
  EXPECT_HOLDS(moveaxis(expand_dims(x, 0), 0, -1), {2, 3, 1}, {0, 1, 2, 3, 4, 5});
  EXPECT_HOLDS(flip(squeeze(reshape(x, {1, 2, 3})), 1), {2, 3}, {2, 1, 0, 5, 4, 3});
  EXPECT_HOLDS(diagonal(matrix_transpose(x), -1), {2}, {1, 5});
  EXPECT_HOLDS(roll(x, 1), {2, 3}, {5, 0, 1, 2, 3, 4});
  EXPECT_HOLDS(roll(x, {1, -1}, Extents{0, 1}), {2, 3}, {4, 5, 3, 1, 2, 0});
  EXPECT_HOLDS(concat({x, full({2, 1}, 0.5)}, 1), {2, 4}, {0, 1, 2, 0.5, 3, 4, 5, 0.5});
  EXPECT_EQ(concat({ones(1, {Type::i8}), ones(1, {Type::u8}), ones(1, {Type::f16})}).type(),
            Type::f16);
  EXPECT_HOLDS(stack(unstack(x), 1), {3, 2}, {0, 3, 1, 4, 2, 5});
  EXPECT_HOLDS(tile(x[0], {2, 1}), {2, 3}, {0, 1, 2, 0, 1, 2});
  EXPECT_HOLDS(take_along_axis(x, asarray<int>({2, 0}).reshape({2, 1})), {2, 1}, {2, 3});
  EXPECT_HOLDS(stack(nonzero(x > 3)), {2, 2}, {1, 1, 1, 2});
  const std::array widths{std::pair<Index, Index>{2, 1}};
  EXPECT_HOLDS(pad(x[1], widths, Padding::reflect), {6}, {5, 4, 3, 4, 5, 4});
}

TEST_F(CpuTensors, ElementsAreRepeatedByTheirCounts) {
  const Tensor x = counting({2, 2});
  EXPECT_HOLDS(repeat(x, 2, 1), {2, 4}, {0, 0, 1, 1, 2, 2, 3, 3});
  EXPECT_HOLDS(repeat(x, asarray<int>({0, 2, 0, 1})), {3}, {1, 1, 3});
  EXPECT_HOLDS(repeat(x, asarray<int>({0, 2}), 0), {2, 2}, {2, 3, 2, 3});
  EXPECT_HOLDS(repeat(x, asarray<int>({0, 0}), -1), {2, 0}, {});
  EXPECT_REFUSED([&] { repeat(x, asarray<int>({1, -1}), 0); }, "repeat: -1 repetitions");
  EXPECT_REFUSED([&] { repeat(x, asarray<int>({1, 1})); }, "there are 4 elements to repeat");
}

TEST_F(CpuTensors, AreFoldedAndScanned) {
  const Tensor x = counting({2, 2, 2});
  EXPECT_HOLDS(sum(x, {.axis = 0}), {2, 2}, {4, 6, 8, 10});
  EXPECT_HOLDS(max(x, {.axis = Extents{0, -1}, .keepdims = true}), {1, 2, 1}, {5, 7});
  EXPECT_HOLDS(mean(x), {}, {3.5});
  EXPECT_REFUSED([&] { mean(x, {.type = Type::i64}); }, "cannot be i64", Error::Kind::wrong_type);
  EXPECT_HOLDS(sum(ones(1001, {Type::e4m3})), {}, {1001});
  EXPECT_HOLDS(var(x, {.correction = 1}), {}, {6});
  EXPECT_HOLDS(argmax(x % 3), {}, {2});
  EXPECT_HOLDS(count_nonzero(x % 3), {}, {5});
  EXPECT_HOLDS(prod(empty({0, 2}), {.axis = 0}), {2}, {1, 1});
  const Tensor sums = cumulative_sum(x.reshape({-1}), {.include_initial = true});
  EXPECT_HOLDS(sums, {9}, {0, 0, 1, 3, 6, 10, 15, 21, 28});
  EXPECT_HOLDS(diff(sums, 2), {7}, {1, 1, 1, 1, 1, 1, 1});
  EXPECT_HOLDS(diff(x[0], 1, -1, full({}, 0.5), x[1]), {2, 4}, {-0.5, 1, 3, 1, 1.5, 1, 3, 1});
}

TEST_F(CpuTensors, AreMultiplied) {
  const Tensor a = counting({2, 3});
  EXPECT_HOLDS(matmul(a, a.transposed()), {2, 2}, {5, 14, 14, 50});
  EXPECT_HOLDS(matmul(ones({2}), a), {3}, {3, 5, 7});
  EXPECT_HOLDS(tensordot(a, a, 0, 0)[0], {3}, {9, 12, 15});
  const Tensor z = asarray<std::complex<double>>({{0, 1}, {2, 0}});
  EXPECT_EQ(vecdot(z, z).item<std::complex<double>>(), 5.0);
}

TEST_F(CpuTensors, AnErrorNamesTheCallTheShapesAndTheCause) {
  const Tensor a = ones({2, 3});
  const Tensor b = ones({4});
  EXPECT_REFUSED([&] { a* b; }, "multiply: shapes [2, 3] and [4] do not broadcast");
  EXPECT_REFUSED([&] { matmul(a, b); }, "matmul: shapes [2, 3] and [4] differ along");
  EXPECT_REFUSED([&] { concat({a, b}); }, "concat: shapes [2, 3] and [4] differ");
  EXPECT_REFUSED([&] { a[0] += a; }, "add: the result has shape [2, 3], but goes into");
  EXPECT_REFUSED([&] { sum(a, {.axis = 2}); }, "sum: axis = 2, but the array has 2 axes");
  EXPECT_REFUSED([&] { min(empty({0})); }, "min: it has no result for no elements");
}

}  // namespace
}  // namespace headrace::testing
