#include "support/devices.hpp"
#include "support/property.hpp"
#include "support/stored_numbers.hpp"

namespace headrace::testing {
namespace {

using ::testing::ElementsAre;

TEST(Splits, CoverTheColumnsWithEqualBytes) {
  check_property(200, [] {
    const Index n = any_from(0, any_bool() ? 20 : 2'000'000'000);
    const Index parts = any_from(1, 40);
    const Triangle triangle = any_bool() ? upper : lower;
    const Index total = packed_size(n, triangle, {0, n});
    RC_ASSERT(total == n * (n + 1) / 2);
    const auto ranges = split_packed(n, triangle, parts);
    const auto band_ranges = split_band(n, parts);
    RC_ASSERT(std::ssize(ranges) == parts);
    for (Index k = 0; k < parts; ++k) {
      RC_ASSERT(ranges[k].first == (k == 0 ? 0 : ranges[k - 1].end()));
      RC_ASSERT(band_ranges[k].first == (k == 0 ? 0 : band_ranges[k - 1].end()));
      RC_ASSERT(std::abs(packed_size(n, triangle, ranges[k]) - total / parts) <= n + 1);
      RC_ASSERT(std::abs(band_ranges[k].count - n / parts) <= 1);
    }
    RC_ASSERT(ranges.back().end() == n && band_ranges.back().end() == n);
  });
  EXPECT_THAT(split_packed(4, upper, 2), ElementsAre(ColumnRange{0, 3}, ColumnRange{3, 1}));
  EXPECT_THAT(split_packed(4, lower, 2), ElementsAre(ColumnRange{0, 1}, ColumnRange{1, 3}));
  EXPECT_REFUSED([] { split_band(4, 0); }, "parts = 0");
  EXPECT_REFUSED([] { packed_size(4, upper, {3, 2}); }, "range = {3, 2} leaves the 4");
}

class Shards : public OnDevice {
 protected:
  void check_products(int cases, Index max_n) {
    check_property(cases, [&] {
      Case c = any_case(coverage(), every_structure, max_n);
      c.variant = false;
      c.shards = any_from(1, 4);
      RC_ASSERT(product_fault(queue(), c) == "");
    });
  }

  /// Shards with memory of their own must get the bits that the whole matrix has there.
  template <class Wrap>
  void check_fills(Index n, Triangle triangle, const Wrap& wrap) {
    const Type type = coverage().types.back();
    const auto check = [&](const auto& whole, const auto& make_shard) {
      const auto all = wrap(whole);
      Generator first{5};
      first.well_conditioned(queue(), all);
      for (const ColumnRange range : split_packed(n, triangle, 3)) {
        const View expected = columns_of(all, range).elements();
        const auto shard = wrap(make_shard(zeros(queue(), type, expected.shape()), range));
        Generator again{5};
        again.well_conditioned(queue(), shard);
        EXPECT_EQ(parts_of(queue(), shard.elements()), parts_of(queue(), expected));
        EXPECT_EQ(again, first);
      }
    };
    check(
        packed(zeros(queue(), type, {n * (n + 1) / 2}), n, triangle),
        [&](const View& own, ColumnRange range) { return packed_shard(own, n, triangle, range); });
    check(
        band(zeros(queue(), type, {n, 7}), n, 5, triangle),
        [&](const View& own, ColumnRange range) { return band_shard(own, n, 5, triangle, range); });
  }
};
ON_EVERY_DEVICE(Shards);

TEST_P(Shards, SmallProductsAddUpToTheMatrixs) {
  check_products(info().backend == Backend::cpu ? 600 : 6, 40);
}

TEST_P(Shards, LargerProductsAddUpToTheMatrixs) {
  check_products(info().backend == Backend::cpu ? 100 : 6, 700);
}

TEST_P(Shards, FillsAreThoseOfTheWholeMatrix) {
  for (const Triangle triangle : {upper, lower}) {
    check_fills(70, triangle, [](const auto& a) { return hermitian(a); });
    check_fills(9, triangle, [](const auto& a) { return triangular(a, unit); });
  }
}

TEST_P(Shards, HoldOnlyTheirOwnColumns) {
  // Column 1 of the lower triangle of [[1, 2, 3], [2, 4, 5], [3, 5, 6]], just before y.
  const auto memory = array<float>({4, 5, 7, 7, 7});
  const Shard a = symmetric(packed_shard(memory.slice(0, 2), 3, lower, {1, 1}));
  matvec(queue(), 1, a, array<float>({1, 10, 100}), 1, memory.slice(2, 3));
  EXPECT_THAT(memory.download(queue()), ElementsAre(4, 5, 7, 547, 57));
}

TEST_P(Shards, BadArgumentsAreRefused) {
  const auto three = array<float>({1, 2, 3});
  EXPECT_REFUSED([&] { packed_shard(three, 3, lower, {0, 2}); }, "needs [5]");
  EXPECT_REFUSED([&] { packed_shard(three, 3, lower, {-1, 1}); }, "range = {-1, 1}");
  EXPECT_REFUSED([&] { packed_shard(three, 3'000'000'000, upper, {0, 1}); }, "overflows");
  EXPECT_REFUSED([&] { columns_of(packed(three, 2, lower, row_major), {0, 1}); }, "row-major");
  const Shard a = packed_shard(three, 3, lower, {0, 1});
  const auto x = array<float>({1, 2, 3});
  EXPECT_REFUSED([&] { matvec(queue(), 1, a, x, 0, three); }, "one triangle");
  EXPECT_REFUSED([&] { matvec(queue(), 1, symmetric(a), x, 0, three); }, "shares elements with a");
}

}  // namespace
}  // namespace headrace::testing
