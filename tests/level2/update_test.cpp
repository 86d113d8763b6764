#include "support/devices.hpp"
#include "support/property.hpp"

namespace headrace::testing {
namespace {

using C = std::complex<float>;
using ::testing::ElementsAre;

class Updates : public OnDevice {
 protected:
  void check_cases(int cases, Index max_n) {
    check_property(cases, [&] {
      Case c = any_case(coverage(),
                        {Structure::general, Structure::symmetric, Structure::hermitian}, max_n);
      if (c.a.storage == Storage::band) c.a.storage = Storage::full;
      RC_ASSERT(update_fault(queue(), c) == "");
    });
  }
};
ON_EVERY_DEVICE(Updates);

TEST_P(Updates, SmallCasesMatchTheDefinition) { check_cases(80, 40); }
TEST_P(Updates, CasesOfManyTilesMatchTheDefinition) { check_cases(40, 600); }

TEST_P(Updates, LargeBatchesMatchTheDefinition) {
  check_property(20, [&] {
    Case c = any_case(coverage(), {Structure::general, Structure::hermitian}, 20);
    if (c.a.storage == Storage::band) c.a.storage = Storage::full;
    c.setting.members = any_from(8, 70);
    RC_ASSERT(update_fault(queue(), c) == "");
  });
}

// Members of 84 bytes fill whole cache lines in runs of 32. The last threads have fewer members.
TEST_P(Updates, MembersThatLieEndToEnd) {
  constexpr Index members = 2111;
  std::vector<float> values(members * 6);
  for (std::size_t k = 0; k < values.size(); ++k) values[k] = static_cast<float>(k % 1009);
  const auto x = array(values);
  const auto a = array(std::vector<float>(members * 21, 1));
  const auto rows_of = [](const View& all, Index length) {
    return View{all.memory(), Type::f32, 0, {members, length}, {length, 1}};
  };
  rank_update(queue(), 1, rows_of(x, 6), symmetric(packed(rows_of(a, 21), 6, upper)));
  std::vector<float> expected;
  for (const float* own = values.data(); own != values.data() + values.size(); own += 6) {
    for (int j = 0; j < 6; ++j) {
      for (int i = 0; i <= j; ++i) expected.push_back(1 + own[i] * own[j]);
    }
  }
  EXPECT_EQ(a.download(queue()), expected);
}

TEST_P(Updates, BatchesOfTrianglesInTilesMatchTheDefinition) {
  check_property(4, [&] {
    Case c = any_case(coverage(), {Structure::symmetric, Structure::hermitian}, 9);
    if (c.a.storage == Storage::band) c.a.storage = Storage::full;
    c.a.rows = c.a.columns = any_from(90, 300);
    c.setting.members = 8;
    RC_ASSERT(update_fault(queue(), c) == "");
  });
}

// Short columns are taken as one run, and the longest tile by tile across them.
TEST_P(Updates, RectanglesWithAShortSideMatchTheDefinition) {
  const auto fault = [&](Index rows, Index columns, Index members) {
    return update_fault(queue(), {.setting = {Type::c32, members},
                                  .a = {.storage = Storage::full,
                                        .structure = Structure::general,
                                        .rows = rows,
                                        .columns = columns,
                                        .padding = 1}});
  };
  EXPECT_EQ(fault(1, 3000, 0), "");
  EXPECT_EQ(fault(11, 3001, 9), "");
  EXPECT_EQ(fault(192, 50, 2), "");
  EXPECT_EQ(fault((1 << 19) + 5, 3, 0), "");
}

TEST_P(Updates, LongColumnsMatchTheDefinition) {
  check_property(12, [&] {
    Case c = any_case(coverage(), {Structure::general}, 5);
    c.a.storage = Storage::full;
    (c.a.layout == column_major ? c.a.rows : c.a.columns) = any_from(4000, 9000);
    RC_ASSERT(update_fault(queue(), c) == "");
  });
  EXPECT_EQ(update_fault(queue(), {.setting = {Type::c32}, .a = {.rows = 2311}}), "");
}

// From 2^29 a program needs 64-bit coordinates. The gap between the columns is never touched.
TEST_P(Updates, ColumnsFarApart) {
  constexpr Index leading = Index{1} << 29;
  if (info().max_allocation_bytes <= 4 * (leading + 100)) LEAVE_WITHOUT("memory", "too large");
  const Array<float> a{queue(), {leading + 100}};
  std::vector<float> column(100, 1);
  for (const Index j : {0, 1}) {
    queue().upload(std::as_bytes(std::span{column}), a.slice(j * leading, 100));
  }
  rank_update(queue(), 2, array(std::vector<float>(100, 3)), array<float>({4, 5}),
              full(View{a.memory(), Type::f32, 0, {100, 2}, {1, leading}}));
  for (const Index j : {0, 1}) {
    queue().download(a.slice(j * leading, 100), std::as_writable_bytes(std::span{column}));
    EXPECT_THAT(column, ::testing::Each(j == 0 ? 25 : 31));
  }
}

TEST_P(Updates, IncrementSkipsElements) {
  const auto ap = array<float>({0, 0, 0});
  rank_update(queue(), 1, array<float>({1, 9, 2}).slice(0, 2, 2), array<float>({3, 4}),
              symmetric(packed(ap, 2, upper)));
  EXPECT_THAT(ap.download(queue()), ElementsAre(6, 10, 16));
}

TEST_P(Updates, HermitianDiagonalBecomesReal) {
  const auto a = array<C>({{2, 9}});
  rank_update(queue(), 1, array<C>({1}),
              hermitian(full(View{a.memory(), Type::c32, 0, {1, 1}, {1, 1}}, upper)));
  EXPECT_THAT(a.download(queue()), ElementsAre(C{3, 0}));
}

TEST_P(Updates, BadArgumentsAreNamed) {
  const Array<C> a{queue(), {3, 3}};
  const Array<C> x{queue(), {3}};
  const auto call = [&](const Scalar& alpha, const View& in, const Matrix& matrix) {
    return [=, this] { rank_update(queue(), alpha, in, matrix); };
  };
  const View column{a.memory(), Type::c32, 0, {3}, {3}};
  EXPECT_REFUSED(call(C{1, 1}, x, hermitian(full(a, lower))), "alpha = 1+1i is complex");
  EXPECT_REFUSED(call(1, x, full(a)), "needs both x and y");
  EXPECT_REFUSED(call(1, x, triangular(full(a, lower))), "symmetric() or hermitian()");
  EXPECT_REFUSED(call(1, x, symmetric(band(a, 3, 1, lower))), "a is a band");
  EXPECT_REFUSED(call(1, column, symmetric(full(a, lower))), "shares elements with x");
  EXPECT_REFUSED(call(1, Array<C>{queue(), {2, 3}}, symmetric(full(a, lower))),
                 "a batch, but a is not one");
  EXPECT_REFUSED([&] { full(a.slice(0, 2, 2, 1)); }, "one stride must be 1");
  EXPECT_REFUSED([&] { full(a.slice(0, 2), upper); }, "needs a square");
  EXPECT_REFUSED([&] { band(a, 3, 3, 2, 1); }, "the band needs [3, 4]");
  EXPECT_REFUSED([&] { symmetric(full(a)); }, "names no triangle");
}

}  // namespace
}  // namespace headrace::testing
