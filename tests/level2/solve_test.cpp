#include "support/devices.hpp"
#include "support/property.hpp"

namespace headrace::testing {
namespace {

class Solves : public OnDevice {
 protected:
  void check_cases(int cases, Index max_n, long double scale) {
    check_property(cases, [&] {
      RC_ASSERT(solve_fault(queue(), any_case(coverage(), {Structure::triangular}, max_n), scale) ==
                "");
    });
  }

  /// Every third diagonal element is `extreme` times 1 or 1 + i, among ordinary ones.
  template <class T, class Real>
  void check_extreme_diagonal(Real extreme) {
    constexpr Index n = 150;
    std::vector<T> ab(2 * n);
    std::vector<T> b(n);
    for (Index k = 0; k < n; ++k) {
      b[k] = k % 3 == 0 ? extreme : 2;
      if constexpr (!std::is_same_v<T, Real>) b[k] *= T{1, 1};
      ab[2 * k] = b[k];
      // Each row after an extreme one depends on its unknown.
      if (k % 3 == 1) b[k] += ab[2 * k - 1] = 4;
    }
    const Array<T> elements = array(ab);
    const Array<T> x = array(b);
    solve(queue(),
          triangular(band({elements.memory(), type_of<T>, 0, {n, 2}, {2, 1}}, n, 1, lower)), x);
    EXPECT_THAT(x.download(queue()), ::testing::Each(T{1})) << extreme;
  }

  template <class T, class Real>
  void check_extreme_diagonals() {
    if (std::ranges::count(coverage().types, type_of<T>) == 0) return;
    using Limits = std::numeric_limits<Real>;
    for (const Real extreme : {Limits::denorm_min(), Limits::min() / 11, Limits::max()})
      check_extreme_diagonal<T>(extreme);
  }
};
ON_EVERY_DEVICE(Solves);

// The condition number of a random triangle grows exponentially: past 10^8 at these sizes. A solver
// that inverts blocks leaves a large residual.
TEST_P(Solves, SmallIllConditionedCasesHaveSmallResiduals) { check_cases(30, 80, 1); }

TEST_P(Solves, CasesOfManyBlocksHaveSmallResiduals) { check_cases(40, 700, 0x1p-5); }

TEST_P(Solves, EdgesOfBlocksHaveSmallResiduals) {
  const MatrixSpec a{.structure = Structure::triangular, .rows = 259, .transposed = true};
  EXPECT_EQ(solve_fault(queue(), {.setting = setting(), .a = a}, 0x1p-3), "");
}

TEST_P(Solves, LongBandsAndBigBatches) {
  for (const Index k : {0, 1, 100}) {
    const MatrixSpec a{
        .storage = Storage::band, .structure = Structure::triangular, .rows = 5000, .below = k};
    EXPECT_EQ(solve_fault(queue(), {.setting = setting(), .a = a}, 0x1p-5), "");
  }
  const MatrixSpec a{.structure = Structure::triangular, .rows = 70, .triangle = lower};
  EXPECT_EQ(solve_fault(queue(), {.setting = setting(300), .a = a}, 0x1p-2), "");
}

TEST_P(Solves, DiagonalsAtTheEndsOfTheRangeAreDividedBy) {
  check_extreme_diagonals<float, float>();
  check_extreme_diagonals<double, double>();
  check_extreme_diagonals<std::complex<float>, float>();
  check_extreme_diagonals<std::complex<double>, double>();
}

TEST_P(Solves, BadArgumentsAreNamed) {
  const Array<float> a{queue(), {2, 2}};
  const Array<Float16> narrow{queue(), {3}};
  EXPECT_REFUSED([&] { solve(queue(), full(a), Array<float>{queue(), {2}}); },
                 "solve: a must be triangular()");
  EXPECT_REFUSED([&] { solve(queue(), triangular(packed(narrow, 1, upper)), narrow.slice(2, 1)); },
                 "only products take", Error::Kind::unsupported);
}

}  // namespace
}  // namespace headrace::testing
