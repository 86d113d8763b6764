// The constructors that repeat or copy elements.

#include <cmath>
#include <limits>

#include "support/devices.hpp"
#include "support/property.hpp"
#include "support/stored_numbers.hpp"

namespace headrace::testing {
namespace {

using enum Type;
using Parts = std::vector<long double>;

class Bands : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    if (GetParam().ends_with("wave64")) GTEST_SKIP() << "fills use no warp";
  }

  Parts parts(const View& view) { return parts_of(queue(), view); }

  /// `elements`, with 0 where `keeps(column - row)` is false.
  template <class Keeps>
  static Bytes cut(Bytes elements, const std::vector<Index>& shape, Type type, const Keeps& keeps) {
    const Index columns = shape.back();
    const Index rows = shape[shape.size() - 2];
    for (Index k = 0; k < std::ssize(elements); ++k) {
      const Index n = k / size_of(type);
      if (!keeps(n % columns - n / columns % rows)) elements[k] = {};
    }
    return elements;
  }

  bool triangle_is_right(Type type, const Arrangement& from, const Arrangement& to, Index k,
                         bool is_lower) {
    const View x = place(queue(), type, from);
    const Bytes expected = cut(bytes_of(queue(), x), from.shape, type,
                               [&](Index d) { return is_lower ? d <= k : d >= k; });
    const auto run = [&](const View& out) {
      is_lower ? tril(queue(), x, out, k) : triu(queue(), x, out, k);
    };
    if (written_by(queue(), type, to, run) != expected) return false;
    run(x);
    return bytes_of(queue(), x) == expected;
  }

  bool eye_is_right(Type type, const Arrangement& placement, Index k) {
    const Bytes all_ones =
        written_by(queue(), type, placement, [&](const View& out) { ones(queue(), out); });
    for (Index n = 0; n < std::ssize(all_ones) / size_of(type) * parts_in(type); ++n) {
      if (value_of_part(type, part_at(type, all_ones.data(), n)) !=
          (is_complex(type) && n % 2 == 1 ? 0 : 1))
        return false;
    }
    return written_by(queue(), type, placement, [&](const View& out) { eye(queue(), out, k); }) ==
           cut(all_ones, placement.shape, type, [&](Index d) { return d == k; });
  }
};
ON_EVERY_DEVICE(Bands);

TEST_P(Bands, SmallCases) {
  EXPECT_TRUE(eye_is_right(u8, {.shape = {21, 37}, .shift = 3}, 2));
  EXPECT_TRUE(triangle_is_right(f32, {{9, 23}}, {.shape = {9, 23}, .shift = 1}, 6, true));
  const auto v = array<float>({1, 2});
  EXPECT_EQ(parts(diag(queue(), v, -1)), (Parts{0, 0, 0, 1, 0, 0, 0, 2, 0}));
  EXPECT_EQ(parts(diag(queue(), v.slice(1, 2, -1), 1)), (Parts{0, 2, 0, 0, 0, 1, 0, 0, 0}));
}

TEST_P(Bands, EyeTakesAnyDiagonalAndOrder) {
  EXPECT_EQ(parts(eye(queue(), f32, 1, 1, least_index)), Parts{0});
  EXPECT_EQ(parts(eye(queue(), f32, 1, 1, most_index)), Parts{0});
  EXPECT_EQ(parts(eye(queue(), f32, 1, 1)), Parts{1});
  EXPECT_EQ(parts(eye(queue(), f32, 2, 3, Index{1} << 32)), Parts(6, 0));
  const View by_columns = eye(queue(), f32, 2, 3, 1, column_major);
  EXPECT_EQ(by_columns.strides(), (Extents{1, 2}));
  EXPECT_EQ(parts(by_columns), (Parts{0, 1, 0, 0, 0, 1}));
  EXPECT_EQ(eye(queue(), f32, 0, 3).shape(), (Extents{0, 3}));
}

TEST_P(Bands, FullHoldsItsValueExactly) {
  const auto value = [&](Type type, const Constant& number) {
    return parts(full(queue(), type, {3}, number)).back();
  };
  EXPECT_EQ(value(i64, most_index), most_index);
  EXPECT_EQ(value(i64, least_index), least_index);
  EXPECT_EQ(value(u64, ~0ULL), ~0ULL);
  EXPECT_EQ(value(i8, -3.0), -3);
  EXPECT_EQ(value(i4x2, -8), -8);
  EXPECT_EQ(value(boolean, true), 1);
  EXPECT_EQ(value(f32, 0.1), 0.1F);
  EXPECT_EQ(value(f16, 65519), 65504);
  EXPECT_EQ(value(f16, 1e-7), 0x1p-23);
  EXPECT_EQ(value(bf16, 257), 256);
  EXPECT_EQ(value(tf32, 2051), 2052);
  EXPECT_EQ(value(e4m3, -464), -448);
  EXPECT_EQ(value(e5m2, -INFINITY), -INFINITY);
  EXPECT_TRUE(std::signbit(value(f16, -0.0)));
  for (const Type type : {f32, f16, bf16, tf32, e4m3, e5m2})
    EXPECT_TRUE(std::isnan(value(type, NAN))) << name_of(type);
  EXPECT_EQ(Array<float>{zeros(queue(), f32, {})}.download(queue()), std::vector<float>{0});
  EXPECT_EQ(empty(queue(), u8, {2, 3, 4}, column_major).strides(), (Extents{1, 2, 6}));
  for (const Type type : {c32, c64}) {
    for (const Index shift : {0, 1}) {
      if (!queue().device().supports(type)) continue;
      const View out = place(queue(), type, {.shape = {2}, .shift = shift});
      full(queue(), out, std::complex{1.5, -2.0});
      EXPECT_EQ(parts(out), (Parts{1.5, -2, 1.5, -2}));
    }
  }
}

TEST_P(Bands, AnyViews) {
  check_property(
      info().backend == Backend::cpu ? 1500
      : coverage().types.size() < 4  ? 4
                                     : 25,
      [&] {
        const Type type = any_of(info().types);
        RC_PRE(!is_4_bit(type));
        const Arrangement to = any_placement(2, 300);
        Arrangement from = to;
        if (any_bool()) from = {.shape = to.shape, .shift = any_from(0, 2)};
        const Index k =
            any_of<Index>({0, any_from(-7, 7), any_from(-310, 310), least_index, most_index});
        RC_LOG() << name_of(type) << ", k = " << k << ", " << from.text() << "; " << to.text();
        RC_ASSERT(eye_is_right(type, to, k));
        RC_ASSERT(triangle_is_right(type, from, to, k, any_bool()));
      });
}

TEST_P(Bands, ManyGroupsAndThreads) {
  EXPECT_TRUE(eye_is_right(u8, {.shape = {601, 1003}, .shift = 3}, -5));
  EXPECT_TRUE(triangle_is_right(f32, {{301, 503}}, {{301, 503}}, 17, false));
}

TEST_P(Bands, DiagTakesADiagonal) {
  const View x = place(queue(), f32, {{2, 3}});
  arange(queue(), x, 1, 7);
  EXPECT_EQ(parts(diag(queue(), x)), (Parts{1, 5}));
  EXPECT_EQ(parts(diag(queue(), x, 1)), (Parts{2, 6}));
  EXPECT_EQ(parts(diag(queue(), x.transposed(), -2)), Parts{3});
  for (const Index k : {Index{3}, Index{-2}, least_index, most_index})
    EXPECT_EQ(diag(queue(), x, k).shape(), Extents{0});
  EXPECT_EQ(parts(diag(queue(), queue().allocate(f32, {0}), 2)), Parts(4, 0));
}

TEST_P(Bands, MeshgridRepeatsEachVector) {
  const std::vector<View> vectors{array<float>({1, 2, 3}), array<int>({4, 5})};
  const std::vector<View> xy = meshgrid(queue(), vectors);
  EXPECT_EQ(xy[0].shape(), (Extents{2, 3}));
  EXPECT_EQ(parts(xy[0]), (Parts{1, 2, 3, 1, 2, 3}));
  EXPECT_EQ(parts(xy[1]), (Parts{4, 4, 4, 5, 5, 5}));
  const std::vector<View> ij = meshgrid(queue(), vectors, Indexing::ij);
  EXPECT_EQ(ij[1].shape(), (Extents{3, 2}));
  EXPECT_EQ(parts(ij[0]), (Parts{1, 1, 2, 2, 3, 3}));
  EXPECT_EQ(parts(ij[1]), (Parts{4, 5, 4, 5, 4, 5}));
  EXPECT_EQ(meshgrid(queue(), {vectors[0], vectors[1], vectors[0]})[2].shape(), (Extents{2, 3, 3}));
  EXPECT_EQ(parts(meshgrid(queue(), {vectors[1]})[0]), (Parts{4, 5}));
  EXPECT_TRUE(meshgrid(queue(), {}).empty());
}

TEST_P(Bands, BadArguments) {
  Queue& q = queue();
  const View x = q.allocate(f32, {4, 4});
  const View v = q.allocate(f32, {4});
  const std::vector<std::pair<Type, Constant>> misfits{
      {i8, 128},     {u8, -1},     {i32, 0.5},       {i64, NAN},
      {i64, 0x1p63}, {boolean, 2}, {u4x2, 16},       {f16, 65520},
      {f32, 1e39},   {e4m3, 465},  {e4m3, INFINITY}, {f32, std::complex{1.0, 1.0}}};
  for (const auto& [type, value] : misfits)
    EXPECT_REFUSED([&] { full(q, type, {1}, value); }, "does not fit") << name_of(type);
  EXPECT_REFUSED([&] { zeros(q, f32, {-1}); }, "zeros: shape = [-1]");
  EXPECT_REFUSED([&] { eye(q, f32, most_index, 2); }, "overflows");
  EXPECT_REFUSED([&] { eye(q, v); }, "needs rows and columns");
  EXPECT_REFUSED([&] { eye(q, i4x2, 2, 2); }, "two numbers", Error::Kind::unsupported);
  EXPECT_REFUSED([&] { tril(q, x, x.transposed()); }, "shares elements with x");
  EXPECT_REFUSED([&] { triu(q, x, q.allocate(i32, {4, 4})); }, "out has type i32");
  EXPECT_REFUSED([&] { diag(q, v, least_index); }, "overflows");
  EXPECT_REFUSED([&] { diag(q, q.allocate(f32, {})); }, "a vector or a matrix");
  EXPECT_REFUSED([&] { meshgrid(q, {v, x}); }, "vectors[1] has shape [4, 4]");
  EXPECT_REFUSED([&] { meshgrid(q, {v, v}, {x, x}); }, "another grid");
  EXPECT_REFUSED([&] { meshgrid(q, std::vector(9, v)); }, "the limit is 8");
  EXPECT_REFUSED([&] { return Array<int>{x}; }, "must be contiguous i32");
}

}  // namespace
}  // namespace headrace::testing
