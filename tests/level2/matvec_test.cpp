#include <limits>
#include <numeric>
#include <thread>

#include "support/devices.hpp"
#include "support/guarded_buffer.hpp"
#include "support/property.hpp"

namespace headrace::testing {
namespace {

using C = std::complex<float>;
using ::testing::Each;
using ::testing::ElementsAre;

constexpr float nan = std::numeric_limits<float>::quiet_NaN();

class Matvec : public OnDevice {
 protected:
  void check_cases(int cases, Index max_n, const Coverage& tried) {
    check_property(cases, [&] {
      RC_ASSERT(product_fault(queue(), any_case(tried, every_structure, max_n)) == "");
    });
  }

  /// With each transpose, and for a triangle in place too.
  void check(const MatrixSpec& a, Index members = 0) {
    for (const bool transposed : {false, true}) {
      Case c{.setting = setting(members), .a = a, .beta = 1, .variant = true};
      c.a.transposed = transposed;
      c.a.triangle = transposed ? lower : upper;
      EXPECT_EQ(product_fault(queue(), c), "");
    }
  }
};
ON_EVERY_DEVICE(Matvec);

TEST_P(Matvec, SmallCasesMatchTheDefinition) { check_cases(150, 40, coverage()); }
TEST_P(Matvec, CasesOfManyTilesMatchTheDefinition) { check_cases(100, 600, coverage()); }

TEST_P(Matvec, LongNarrowBandsMatchTheDefinition) {
  if (GetParam().ends_with("wave64")) GTEST_SKIP() << "the band kernel has no warps";
  check_property(40, [&] {
    Case c = any_case(coverage(), every_structure, 40);
    c.setting.members = std::min<Index>(c.setting.members, 2);
    c.a.storage = Storage::band;
    c.a.rows = c.a.columns = any_from(200, 2000);
    if (c.a.structure == Structure::general) c.a.columns += any_from(-100, 100);
    RC_ASSERT(product_fault(queue(), c) == "");
  });
}

// Long enough for blocks that go through local memory in steps, at any pitch.
TEST_P(Matvec, LongWideBandsMatchTheDefinition) {
  if (GetParam().ends_with("wave64")) GTEST_SKIP() << "the band kernel has no warps";
  check_property(16, [&] {
    Case c = any_case(coverage(), every_structure, 40);
    const Index width = any_from(40, 150);
    const bool is_general = c.a.structure == Structure::general;
    c.setting.members = std::min<Index>(c.setting.members, 2);
    c.a.storage = Storage::band;
    c.a.below = is_general ? any_from(0, width) : width;
    c.a.above = is_general ? width - c.a.below : width;
    c.a.rows = c.a.columns = 512 * std::min<Index>(info().compute_units, 132) + any_from(300, 600);
    if (is_general) c.a.columns += any_from(-300, 300);
    RC_ASSERT(product_fault(queue(), c) == "");
  });
}

// Enough members that a group has several.
TEST_P(Matvec, LargeBatchesMatchTheDefinition) {
  check_property(30, [&] {
    Case c = any_case(coverage(), every_structure, 20);
    c.setting.members = any_from(2, 9) * info().compute_units + 1;
    RC_ASSERT(product_fault(queue(), c) == "");
  });
}

// Large enough for panels of short columns, and for a thread to have whole rows.
TEST_P(Matvec, RectanglesWithAShortSideMatchTheDefinition) {
  Coverage tried = coverage();
  if (tried.types.size() > 1) tried.types.push_back(Type::bf16);
  const Index bytes = std::min<Index>(info().compute_units, 132) * (130 << 10);
  for (const auto& [low, high] : {std::pair{2, 16}, {17, 900}}) {
    check_property(8, [&, low = low, high = high] {
      Case c = any_case(tried, {Structure::general}, 9);
      c.a.storage = Storage::full;
      c.a.layout = column_major;
      c.a.rows = any_from(3, 400);
      c.a.columns = any_from(low, high);
      if (any_from(0, 1) == 0) c.incx = c.incy = 1;
      c.setting.members = bytes / (c.a.rows * c.a.columns * size_of(c.setting.type)) + 1;
      RC_ASSERT(product_fault(queue(), c) == "");
    });
  }
}

TEST_P(Matvec, BatchesOfShortBandsMatchTheDefinition) {
  if (GetParam().ends_with("wave64")) GTEST_SKIP() << "the band kernel has no warps";
  check_property(4, [&] {
    Case c = any_case(coverage(), every_structure, 9);
    c.a.storage = Storage::band;
    c.a.rows = c.a.columns = any_from(129, 700);
    c.setting.members = info().compute_units + 1;
    RC_ASSERT(product_fault(queue(), c) == "");
  });
}

// Too large for local memory, with members for a group each and for every size of local buffer.
TEST_P(Matvec, BatchesOfTrianglesMatchTheDefinition) {
  Coverage tried = coverage();
  if (tried.types.size() > 1) tried.types.push_back(Type::bf16);
  check_property(8, [&] {
    Case c =
        any_case(tried, {Structure::symmetric, Structure::hermitian, Structure::triangular}, 9);
    if (c.a.storage == Storage::band) c.a.storage = Storage::packed;
    c.a.rows = c.a.columns =
        any_from(c.a.storage == Storage::full ? 65 : 129, info().is_gpu ? 200 : 260);
    c.setting.members =
        any_from(4, 7) * std::min<Index>(info().compute_units, 132) + any_from(-1, 1);
    RC_ASSERT(product_fault(queue(), c) == "");
  });
}

// Too wide for local memory, and long enough that the tiles take in the diagonal.
TEST_P(Matvec, BandsInTilesMatchTheDefinition) {
  check_property(6, [&] {
    Case c = any_case(coverage(),
                      {Structure::symmetric, Structure::hermitian, Structure::triangular}, 9);
    c.setting.members = std::min<Index>(c.setting.members, 2);
    c.a.storage = Storage::band;
    c.a.below = c.a.above = any_from(261, 330);
    c.a.rows = c.a.columns = any_from(4097, 4300);
    RC_ASSERT(product_fault(queue(), c) == "");
  });
}

TEST_P(Matvec, NarrowTypesMatchTheDefinition) {
  Coverage tried = coverage();
  const bool is_emulated = tried.types.size() < 4;
  tried.types = {Type::f16, Type::bf16};
  if (is_emulated) tried.types = {GetParam().ends_with("wave64") ? Type::f16 : Type::bf16};
  check_cases(is_emulated ? 12 : 150, 200, tried);
}

// Small enough for Oclgrind, and large enough for every schedule and a second tile in a panel.
TEST_P(Matvec, EdgesOfTilesMatchTheDefinition) {
  check({.rows = 279});
  check({.rows = 131}, 3);
  check({.storage = Storage::full, .structure = Structure::general, .rows = 2600, .columns = 3});
  check({.storage = Storage::full, .rows = 67}, 3);
  check({.storage = Storage::full, .rows = 9}, 3);
  check({.storage = Storage::full, .structure = Structure::general, .rows = 451, .columns = 7}, 11);
  check({.storage = Storage::band, .structure = Structure::triangular, .rows = 300, .below = 3});
  check({.storage = Storage::band, .structure = Structure::hermitian, .rows = 1100, .below = 71});
}

TEST_P(Matvec, LargeCasesMatchTheDefinition) {
  check({.rows = 2311});
  check({.storage = Storage::full, .structure = Structure::general, .rows = 1500, .columns = 1028});
  check({.storage = Storage::full, .structure = Structure::general, .rows = 99, .columns = 1100});
  check({.storage = Storage::full, .structure = Structure::general, .rows = 50000, .columns = 16});
  check({.storage = Storage::full, .structure = Structure::general, .rows = 16, .columns = 50000});
  for (const Structure structure :
       {Structure::general, Structure::hermitian, Structure::triangular}) {
    check({.storage = Storage::band, .structure = structure, .rows = 30011, .below = 1});
    check({.storage = Storage::band, .structure = structure, .rows = 9001, .below = 16});
    check({.storage = Storage::band, .structure = structure, .rows = 4200, .below = 130});
  }
  check({.rows = 16}, 1001);
  check({.storage = Storage::full, .rows = 13}, 1001);
  check({.rows = 130}, 40);
}

TEST_P(Matvec, InfinityReachesOnlyTheRowsThatReferenceIt) {
  for (const Index n : {3, 300}) {
    std::vector<float> values(n, 1);
    values.back() = std::numeric_limits<float>::infinity();
    const auto x = array(values);
    matvec(queue(), triangular(packed(array(std::vector<float>(n * n, 1)), n, lower)), x);
    std::iota(values.begin(), values.end() - 1, 1.F);
    EXPECT_EQ(x.download(queue()), values);
  }
}

TEST_P(Matvec, FactorsOfZeroIgnoreNan) {
  const auto one_by_one = [&](float value) {
    return full(View{array<float>({value}).memory(), Type::f32, 0, {1, 1}, {1, 1}});
  };
  const auto y = array<float>({nan});
  matvec(queue(), 1, one_by_one(0), array<float>({1}), 0, y);
  EXPECT_THAT(y.download(queue()), ElementsAre(0));
  const auto z = array<float>({1});
  matvec(queue(), 0, one_by_one(nan), array<float>({1}), 2, z);
  EXPECT_THAT(z.download(queue()), ElementsAre(2));
}

TEST_P(Matvec, NegativeIncrementReadsFromTheEnd) {
  const auto x = array<C>({{0, 1}, 1});
  const auto y = array<C>({nan, nan});
  matvec(queue(), 1, hermitian(packed(array<C>({2, {1, 1}, 3}), 2, upper)), x.slice(1, 2, -1), 0,
         y);
  EXPECT_THAT(y.download(queue()), ElementsAre(C{1, 1}, C{1, 2}));
}

TEST_P(Matvec, ImaginaryPartOfHermitianDiagonalIsIgnored) {
  const auto y = array<C>({nan, nan});
  matvec(queue(), 1, hermitian(packed(array<C>({{2, 9}, {1, 1}, {3, -7}}), 2, upper)),
         array<C>({1, {0, 1}}), 0, y);
  EXPECT_THAT(y.download(queue()), ElementsAre(C{1, 1}, C{1, 2}));
}

TEST_P(Matvec, ZeroAlphaOnlyScales) {
  const auto y = array<float>({1});
  matvec(queue(), 0, symmetric(packed(array<float>({nan}), 1, lower)), array<float>({nan}), 2, y);
  EXPECT_THAT(y.download(queue()), ElementsAre(2));
}

TEST_P(Matvec, InfinityInXDoesNotBecomeNan) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  for (const Triangle triangle : {upper, lower}) {
    const auto y = array<float>({0, 0, 0});
    matvec(queue(), 1, symmetric(packed(array(std::vector<float>(6, 1)), 3, triangle)),
           array<float>({1, infinity, 1}), 0, y);
    EXPECT_THAT(y.download(queue()), Each(infinity));
  }
}

TEST_P(Matvec, XMayRepeatOneElementAndInterleaveWithY) {
  const auto both = array<float>({1, nan, 2, nan});
  const Matrix a = symmetric(packed(array<float>({1, 2, 3}), 2, upper));
  matvec(queue(), 1, a, both.slice(0, 2, 2), 0, both.slice(1, 2, 2));
  EXPECT_THAT(both.download(queue()), ElementsAre(1, 5, 2, 8));
  matvec(queue(), 1, a, both.slice(2, 2, 0), 0, both.slice(1, 2, 2));
  EXPECT_THAT(both.download(queue()), ElementsAre(1, 6, 2, 10));
}

TEST_P(Matvec, DeviceScalarIsReadInOrder) {
  const auto one = array<float>({1});
  const auto alpha = array<float>({nan});
  const auto y = array<float>({nan});
  matvec(queue(), 3, symmetric(packed(one, 1, upper)), one, 0, alpha);
  matvec(queue(), alpha, symmetric(packed(alpha, 1, upper)), alpha, 0, y);
  EXPECT_THAT(y.download(queue()), ElementsAre(27));
}

TEST_P(Matvec, QueuesOnSeparateThreadsGiveTheSameBits) {
  constexpr Index n = 900;
  std::mt19937_64 random{1};
  std::vector<C> values(n * (n + 1) / 2);
  for (C& value : values) value = C{random_element(random, Type::c32)};
  const auto ap = array(values);
  const auto run = [&] {
    Queue own{ap.device()};
    const Array<C> y{own, {n}};
    for (int k = 0; k < 3; ++k)
      matvec(own, 1, hermitian(packed(ap, n, lower)), ap.slice(0, n), 0, y);
    return y.download(own);
  };
  const std::vector<C> alone = run();
  std::vector<std::vector<C>> results(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (auto& result : results) threads.emplace_back([&] { result = run(); });
  }
  EXPECT_THAT(results, Each(alone));
}

// 46342 is the first n whose n(n+1) passes 2^31; at 65536 so does the number of elements.
TEST_P(Matvec, IndicesPast32Bits) {
  if (info().backend != Backend::cpu && !info().is_gpu)
    LEAVE_WITHOUT("gpu", "too slow when emulated");
  for (const Index n : {46342, 65536}) {
    const Index size = n * (n + 1) / 2;
    if (2 * size * size_of(Type::f32) > info().max_allocation_bytes)
      LEAVE_WITHOUT("memory", "too large");
    const std::vector<float> ones(Index{1} << 22, 1);
    const Array<float> ap{queue(), {size}};
    for (Index first = 0; first < size; first += std::ssize(ones)) {
      const Index count = std::min(std::ssize(ones), size - first);
      queue().upload(std::as_bytes(std::span{ones}.first(count)), ap.slice(first, count));
    }
    for (const Triangle triangle : {upper, lower}) {
      const auto y = array(std::vector<float>(n, nan));
      matvec(queue(), 1, symmetric(packed(ap, n, triangle)), ap.slice(0, n), 0, y);
      EXPECT_THAT(y.download(queue()), Each(static_cast<float>(n)));
    }
  }
}

TEST_P(Matvec, BadArgumentsAreNamedAndNothingIsWritten) {
  const auto ap = array<float>({1, 2, 3});
  const Matrix a = symmetric(packed(ap, 2, upper));
  const auto x = array<float>({1, 1});
  const auto y = array<float>({7, 8});
  const auto call = [&](const Scalar& alpha, const Matrix& matrix, const View& in,
                        const View& out) {
    return [=, this] { matvec(queue(), alpha, matrix, in, 0, out); };
  };
  Memory constant = y.memory();
  constant.read_only = true;
  EXPECT_REFUSED(call(1, a, ap, y), "matvec: x has shape [3], but the matrix needs [2]");
  EXPECT_REFUSED(call(1, a, array<C>({1, 1}), y), "x has type c32");
  EXPECT_REFUSED(call(C{1, 2}, a, x, y), "alpha = 1+2i is complex");
  EXPECT_REFUSED(call(x, a, x, y), "alpha has shape [2]");
  EXPECT_REFUSED(call(1, packed(ap, 2, upper), x, y), "symmetric() or hermitian()");
  EXPECT_REFUSED(call(1, a, x, y.slice(0, 2, 0)), "y is written, but has stride 0");
  EXPECT_REFUSED(call(1, a, x, View{constant, Type::f32, 0, {2}, {1}}), "y is read-only");
  EXPECT_REFUSED(call(1, a, y, y), "shares elements with x");
  EXPECT_REFUSED(call(1, a, x, ap.slice(1, 2)), "shares elements with a");
  EXPECT_REFUSED(call(y.slice(1, 1), a, x, y), "shares elements with alpha");
  if (info().backend != Backend::cpu) {
    Queue host{Device::open("cpu")};
    EXPECT_REFUSED(call(1, a, Array<float>{host, {2}}, y), "x is on cpu");
  }
  if (!queue().device().supports(Type::f64)) {
    const auto wide = array<double>({1, 1});
    EXPECT_REFUSED(call(1, symmetric(packed(wide, 1, upper)), wide.slice(0, 1), wide.slice(1, 1)),
                   "does not support type f64", Error::Kind::unsupported);
  }
  EXPECT_THAT(y.download(queue()), ElementsAre(7, 8));
  EXPECT_REFUSED([&] { packed(ap, 3, upper); }, "n = 3 needs [6]");
  EXPECT_REFUSED([&] { packed(ap, -1, upper); }, "n = -1 is negative");
  EXPECT_REFUSED([&] { packed(ap, Index{1} << 32, upper); }, "overflows");
  EXPECT_REFUSED([&] { packed(ap.slice(2, 3, -1), 2, upper); }, "stride -1");
}

}  // namespace
}  // namespace headrace::testing
