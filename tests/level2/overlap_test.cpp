// An output of level 2 that shares an element with another operand is refused, and no other is.

#include "ops/level2/overlap.hpp"

#include <set>

#include "support/devices.hpp"
#include "support/property.hpp"

namespace headrace::testing {
namespace {

/// A vector, rectangle, band or triangle, in a batch by a stride or by `table`.
ops::Footprint any_footprint(std::vector<void*>& table) {
  const auto size = any_of<Index>({1, 2});
  const Index n = any_from(0, 5);
  const Index rows = any_from(1, 4);
  const Index edge = any_from(-1, 0);
  const Index below = any_from(0, 2);
  const Index above = any_from(0, 2);
  const Index gap = any_from(0, 4);
  ops::Footprint found = ops::vector_footprint(0, n, any_from(-5, 5), size);
  if (!any_bool()) {
    found = {0,
             any_of<detail::Shape>({{rows, n, rows, n, rows + gap, 0},
                                    {rows, n, below, above, below + above + gap, 0},
                                    {n, n, edge, n, n + gap, 0},
                                    {n, n, n, edge, n + gap, 0},
                                    {n, n, edge, n, 1, 1},
                                    {n, n, n, edge, n - 1, -1}}),
             size};
  }
  found.origin += any_from(0, 20);
  found.members = any_from(1, 4);
  if (any_from(0, 3) > 0) {
    found.member_stride = any_from(-15, 15) * size;
  } else {
    for (Index m = 0; m < found.members; ++m)
      table.push_back(std::bit_cast<void*>(any_from(0, 60)));
    found.table = table.data();
  }
  return found;
}

std::multiset<Index> bytes_of(const ops::Footprint& f) {
  std::multiset<Index> bytes;
  for (Index m = 0; m < f.members; ++m) {
    const Index start =
        f.origin + (f.table ? std::bit_cast<Index>(f.table[m]) : m * f.member_stride);
    for (Index j = 0; j < f.shape.columns; ++j) {
      for (Index k = 0; k < f.shape.rows * f.element_size; ++k) {
        if (references(f.shape, k / f.element_size, j))
          bytes.insert(start + column_start(f.shape, j) * f.element_size + k);
      }
    }
  }
  return bytes;
}

TEST(CpuOverlap, IsExact) {
  check_property(20000, [] {
    std::array<std::vector<void*>, 2> tables;
    const ops::Footprint a = any_footprint(tables[0]);
    const ops::Footprint b = any_footprint(tables[1]);
    const std::multiset<Index> in_a = bytes_of(a);
    RC_ASSERT(ops::overlap(a, b) ==
              std::ranges::any_of(bytes_of(b), [&](Index byte) { return in_a.contains(byte); }));
    RC_ASSERT(ops::members_overlap(a) == (std::ranges::adjacent_find(in_a) != in_a.end()));
  });
}

TEST(CpuOverlap, ShowsThroughTablesOfPointers) {
  Queue queue{Device::open("cpu")};
  std::array<float, 12> values{1, 2, 3, 4, 1, 1, 1, 1};
  const Matrix a = full(View::borrow(queue.device(), values.data(), {2, 2}));
  const auto product = [&](std::array<int, 2> x, std::array<int, 2> y) {
    return [&, x, y] {
      std::array table{&values[x[0]], &values[x[1]], &values[y[0]], &values[y[1]]};
      const View all{{.device = queue.device(),
                      .handle = static_cast<void*>(table.data()),
                      .bytes = 8,
                      .indirect = true},
                     Type::f32,
                     0,
                     {4, 2},
                     {0, 1}};
      matvec(queue, 1, a, all.slice(0, 2), 0, all.slice(2, 2));
    };
  };
  EXPECT_REFUSED(product({4, 6}, {7, 10}), "shares elements with x");
  EXPECT_REFUSED(product({4, 6}, {10, 2}), "shares elements with a");
  EXPECT_REFUSED(product({4, 6}, {9, 8}), "another of its members");
  product({4, 4}, {10, 6})();
  EXPECT_THAT(values, ::testing::ElementsAre(1, 2, 3, 4, 1, 1, 3, 7, 0, 0, 3, 7));
}

class Overlaps : public OnDevice {};
ON_EVERY_DEVICE(Overlaps);

TEST_P(Overlaps, PastTheFirstMemberAreRefused) {
  Queue& q = queue();
  const Array<float> a{q, {2, 2}}, x{q, {3, 2}}, batch{q, {3, 2, 2}};
  const auto in_batch = [&](Index first, const Extents& shape, const Extents& strides) {
    return View{batch.memory(), Type::f32, 4 * first, shape, strides};
  };
  const View later_rows = in_batch(4, {2, 2}, {4, 1});
  EXPECT_REFUSED([&] { matvec(q, 1, full(a), x.slice(0, 2), 0, x.slice(1, 2)); },
                 "y is written, but shares elements with x");
  EXPECT_REFUSED(
      [&] {
        matvec(q, 1, columns_of(full(a.transposed()), {0, 1}), x.slice(0, 2), 0, x.slice(1, 2));
      },
      "shares elements with x");
  EXPECT_REFUSED([&] { matvec(q, in_batch(8, {2}, {3}), full(a), x.slice(0, 2), 0, later_rows); },
                 "shares elements with alpha");
  EXPECT_REFUSED([&] { rank_update(q, 1, later_rows, x.slice(0, 2), full(batch.slice(0, 2))); },
                 "a is written, but shares elements with x");
  EXPECT_REFUSED([&] { solve(q, triangular(full(batch.slice(0, 2), lower)), later_rows); },
                 "x is written, but shares elements with a");
  // Member 2 begins where member 0 ends.
  EXPECT_REFUSED([&] { matvec(q, 1, full(a), x, 0, in_batch(0, {3, 2}, {1, 2})); },
                 "another of its members");
}

TEST_P(Overlaps, OfMatricesAreRefusedUnlessTheirElementsDiffer) {
  Queue& q = queue();
  const Array<float> a{q, {4, 4}};
  arange(q, a, 0, 16);
  const auto corner = [&](Index row, Index column) {
    return full(a.slice(row, 3).slice(column, 3, 1, 1));
  };
  EXPECT_REFUSED([&] { convert(q, corner(0, 1), corner(1, 0)); },
                 "target is written, but shares elements with source");
  // Only the middle of this column lies in the matrix.
  const View column{a.memory(), Type::f32, 4, {4}, {4}};
  EXPECT_REFUSED(
      [&] { matvec(q, 1, transposed(full(a.slice(1, 2))), Array<float>{q, {2}}, 0, column); },
      "shares elements with a");
  convert(q, symmetric(full(a, lower)), triangular(full(a, upper), unit));
  EXPECT_THAT(a.download(q),
              ::testing::ElementsAre(0, 4, 8, 12, 4, 5, 9, 13, 8, 9, 10, 14, 12, 13, 14, 15));
}

}  // namespace
}  // namespace headrace::testing
