#include <hwy/highway.h>
#include <omp.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "cpu/narrow.hpp"
#include "support/devices.hpp"
#include "support/guarded_buffer.hpp"
#include "support/instruction_sets.hpp"
#include "support/property.hpp"

namespace headrace::testing {
namespace {

TEST(Cpu, EveryInstructionSetMatchesTheDefinition) {
  for_each_instruction_set([](Queue& queue) {
    const Coverage coverage{{Type::f32, Type::f64, Type::c32, Type::c64}, {0, 1}, true};
    const Coverage narrow{{Type::f16, Type::bf16}, {0, 1}, true};
    check_property(100, [&] {
      RC_ASSERT(product_fault(queue, any_case(narrow, every_structure, 200)) == "");
      RC_ASSERT(product_fault(queue, any_case(coverage, every_structure, 200)) == "");
      RC_ASSERT(solve_fault(queue, any_case(coverage, {Structure::triangular}, 200), 0x1p-4) == "");
      Case update = any_case(coverage, {Structure::general, Structure::hermitian}, 200);
      update.a.storage = Storage::full;
      RC_ASSERT(update_fault(queue, update) == "");
    });
  });
}

/// Any long band or any large batch, which the CPU has schedules of their own for.
Case any_case_for_lanes(const Coverage& coverage) {
  Case c = any_case(coverage, every_structure, 20);
  c.device_scalars = false;
  if (any_bool()) {
    c.setting.members = any_from(64, 72);
    return c;
  }
  c.a.storage = Storage::band;
  c.a.rows = any_from(256, 700);
  c.a.columns = c.a.rows + (c.a.structure == Structure::general ? any_from(-2, 2) : 0);
  const Index widest = any_bool() ? 1 : 9;
  c.a.below = any_from(0, widest);
  c.a.above = c.a.structure == Structure::general ? any_from(0, widest) : c.a.below;
  if (any_bool()) {
    c.incx = c.incy = 1;
    c.a.padding = 0;
  }
  return c;
}

TEST(Cpu, LongBandsAndLargeBatchesMatchTheDefinition) {
  for_each_instruction_set([](Queue& queue) {
    const Coverage coverage{{Type::f32, Type::f64, Type::c32, Type::c64}, {0, 1}, true};
    check_property(200,
                   [&] { RC_ASSERT(product_fault(queue, any_case_for_lanes(coverage)) == ""); });
  });
}

enum class Routine { product, mirrored_product, product_in_place, solve, update, rank_2_update };

/// The CPU picks a schedule by size, and these reach sizes that the property tests do not.
struct LargeCase {
  Routine routine;
  Storage storage;
  Index rows;
  Index columns;
  Index below;  // for a triangle, one of these is 0
  Index above;
  Index members = 1;
  Index step = 1;
  bool adjoint = false;
};

std::vector<LargeCase> large_cases() {
  using enum Routine;
  using enum Storage;
  std::vector<LargeCase> cases;
  const auto add = [&](LargeCase c) {
    const bool has_adjoint = c.routine != update && c.routine != rank_2_update;
    c.step = cases.size() % 3 == 0 ? 2 : 1;
    cases.push_back(c);
    c.step = 3 - c.step;
    c.adjoint = has_adjoint;
    cases.push_back(c);
  };
  for (const Routine routine : {product, update}) {
    add({routine, full, 17001, 7, 17001, 7});
    add({routine, full, 7, 17001, 7, 17001});
    add({routine, full, 13, 18, 13, 18, 300});
  }
  add({product, band, 9001, 8500, 1, 2});
  add({product, band, 8500, 9001, 17, 5});
  for (const bool is_lower : {true, false}) {
    const auto triangle = [&](Routine routine, Storage storage, Index n, Index k, Index members) {
      add({routine, storage, n, n, is_lower ? k : 0, is_lower ? 0 : k, members});
    };
    for (const Routine routine : {mirrored_product, product_in_place, solve}) {
      triangle(routine, packed, 1101, 1101, 1);
      triangle(routine, full, 21, 21, 300);
      triangle(routine, band, 9001, 1, 2);
      triangle(routine, band, 9001, 18, 1);
      triangle(routine, band, 9001, 40, 1);
    }
    triangle(product_in_place, band, 70001, 2, 1);
    triangle(solve, band, 1301, 1030, 1);
    triangle(rank_2_update, packed, 501, 501, 2);
  }
  return cases;
}

/// A case's operands in host memory, `shift` elements past where they were allocated.
class LargeOperands {
  using T = std::complex<float>;

 public:
  /// With `whole_numbers` every order of summation gives the exact result.
  LargeOperands(const LargeCase& c, Index shift, bool whole_numbers)
      : c_{c}, shift_{shift}, length_{std::max(c.rows, c.columns)} {
    std::minstd_rand random{1};
    const auto part = [&] { return static_cast<float>(random() % 5) - 2; };
    const auto draw = [&] { return T{part(), part()} * (whole_numbers ? 1.0F : 0.003F); };
    a_.assign(shift + c.members * matrix_size(), std::numeric_limits<float>::quiet_NaN());
    for_each_element([&](Index m, Index i, Index j) { a(m, i, j) = i == j ? T{2} : draw(); });
    x_.resize(shift + c.members * length_ * c.step);
    y_.resize(x_.size());
    std::generate(x_.begin() + shift, x_.end(), draw);
    std::generate(y_.begin() + shift, y_.end(), draw);
  }

  void run(Queue& queue) {
    const Matrix stored = matrix(queue.device());
    const auto applied = [&](const Matrix& a) { return c_.adjoint ? adjoint(a) : a; };
    const auto vector = [&](std::vector<T>& v, Index count) {
      return View::borrow(queue.device(), &v[shift_], {c_.members, length_ * c_.step})
          .slice(0, count, c_.step, 1);
    };
    const View x = vector(x_, c_.adjoint ? c_.rows : c_.columns);
    const View y = vector(y_, c_.adjoint ? c_.columns : c_.rows);
    switch (c_.routine) {
      case Routine::product: return matvec(queue, 1, applied(stored), x, 1, y);
      case Routine::mirrored_product: return matvec(queue, 1, applied(hermitian(stored)), x, 1, y);
      case Routine::product_in_place: return matvec(queue, applied(triangular(stored)), x);
      case Routine::solve: return solve(queue, applied(triangular(stored)), x);
      case Routine::update: return rank_update(queue, 1, y, x, stored);
      case Routine::rank_2_update: return rank_update(queue, 1, y, x, hermitian(stored));
    }
  }

  /// What `run` does, but for a solve, whose inverse this is.
  void run_definition() {
    const bool in_place = c_.routine == Routine::product_in_place || c_.routine == Routine::solve;
    std::vector<T> input = x_;
    std::vector<T>& output = in_place ? x_ : y_;
    for (Index k = 0; in_place && k < c_.members * length_; ++k) at(x_, 0, k) = 0;
    for_each_element([&](Index m, Index i, Index j) {
      T& element = a(m, i, j);
      if (c_.routine == Routine::update) {
        element += at(y_, m, i) * at(x_, m, j);
      } else if (c_.routine == Routine::rank_2_update) {
        element += at(y_, m, i) * std::conj(at(x_, m, j)) + at(x_, m, i) * std::conj(at(y_, m, j));
      } else {
        const bool both = c_.routine == Routine::mirrored_product && i != j;
        if (both || !c_.adjoint) at(output, m, i) += element * at(input, m, j);
        if (both || c_.adjoint) at(output, m, j) += std::conj(element) * at(input, m, i);
      }
    });
  }

  bool equals(const LargeOperands& other) const {
    const auto same = [&](const std::vector<T>& ours, const std::vector<T>& theirs) {
      return std::equal(
          ours.begin() + shift_, ours.end(), theirs.begin() + other.shift_,
          [](T a, T b) { return a == b || (std::isnan(a.real()) && std::isnan(b.real())); });
    };
    return same(a_, other.a_) && same(x_, other.x_) && same(y_, other.y_);
  }

 private:
  Index leading() const { return c_.storage == Storage::band ? c_.below + c_.above + 1 : c_.rows; }

  Index matrix_size() const {
    return c_.storage == Storage::packed ? c_.rows * (c_.rows + 1) / 2 : leading() * c_.columns;
  }

  T& at(std::vector<T>& v, Index m, Index i) { return v[shift_ + (m * length_ + i) * c_.step]; }

  T& a(Index m, Index i, Index j) {
    Index start = j * leading();
    if (c_.storage == Storage::band) start += c_.above - j;
    if (c_.storage == Storage::packed)
      start = c_.below == 0 ? j * (j + 1) / 2 : start - j * (j + 1) / 2;
    return a_[shift_ + m * matrix_size() + start + i];
  }

  template <class Visit>
  void for_each_element(const Visit& visit) {
    for (Index m = 0; m < c_.members; ++m) {
      for (Index j = 0; j < c_.columns; ++j) {
        const Index end = std::min(c_.rows, j + c_.below + 1);
        for (Index i = std::max<Index>(0, j - c_.above); i < end; ++i) visit(m, i, j);
      }
    }
  }

  Matrix matrix(Device device) {
    const Triangle triangle = c_.below == 0 ? upper : lower;
    if (c_.storage == Storage::packed) {
      return packed(View::borrow(device, &a_[shift_], {c_.members, matrix_size()}), c_.rows,
                    triangle);
    }
    const View view = View::borrow(device, &a_[shift_], {c_.members, c_.columns, leading()});
    const bool is_general = c_.below > 0 && c_.above > 0;
    if (c_.storage == Storage::full) {
      return is_general ? full(view.transposed()) : full(view.transposed(), triangle);
    }
    return is_general ? band(view, c_.rows, c_.columns, c_.below, c_.above)
                      : band(view, c_.rows, c_.below + c_.above, triangle);
  }

  LargeCase c_;
  Index shift_;
  Index length_;
  std::vector<T> a_, x_, y_;
};

TEST(Cpu, EveryScheduleIsExactOnWholeNumbers) {
  for (int number = 0; const LargeCase& c : large_cases()) {
    LargeOperands given{c, 0, true};
    LargeOperands expected = given;
    (c.routine == Routine::solve ? given : expected).run_definition();
    for_each_instruction_set([&](Queue& queue) {
      LargeOperands actual = given;
      actual.run(queue);
      EXPECT_TRUE(actual.equals(expected)) << "case " << number;
    });
    ++number;
  }
}

TEST(Cpu, BitsDependOnNeitherThreadsNorAddress) {
  Queue queue{Device::open("cpu")};
  const int threads = omp_get_max_threads();
  for (int number = 0; const LargeCase& c : large_cases()) {
    LargeOperands alone{c, 0, false};
    LargeOperands shared{c, 3, false};
    omp_set_num_threads(1);
    alone.run(queue);
    omp_set_num_threads(5);
    shared.run(queue);
    EXPECT_TRUE(alone.equals(shared)) << "case " << number;
    ++number;
  }
  omp_set_num_threads(threads);
}

TEST(Cpu, ACallInsideAParallelRegionMakesDoWithItsOwnThread) {
  const LargeCase c{Routine::mirrored_product, Storage::packed, 700, 700, 699, 0};
  LargeOperands expected{c, 0, true};
  expected.run_definition();
#pragma omp parallel num_threads(3)
  {
    omp_set_num_threads(4);
    Queue queue{Device::open("cpu")};
    LargeOperands actual{c, 0, true};
    actual.run(queue);
    EXPECT_TRUE(actual.equals(expected));
  }
}

TEST(Cpu, ScratchIsAtMostThreePercentOfALargeMatrix) {
  constexpr Index n = 8192;
  Queue queue{Device::open("cpu")};
  std::vector<float> ap(n * (n + 1) / 2);
  const View view = View::borrow(queue.device(), ap.data(), {std::ssize(ap)});
  const Array<float> y{queue, {n}};
  matvec(queue, 1, symmetric(packed(view, n, lower)), view.slice(0, n, 2), 0, y);
  EXPECT_LE(queue.scratch_bytes() * 100, 3 * std::ssize(ap) * size_of(Type::f32));
}

template <class Narrow>
void check_rounding(std::uint16_t one, std::uint16_t infinity, double smallest) {
  const auto value = [](int bits) { return cpu::widen(Narrow{static_cast<std::uint16_t>(bits)}); };
  const auto rounded = [](float wide) { return int{cpu::round_to<Narrow>(wide).bits}; };
  EXPECT_EQ(value(1), smallest);
  EXPECT_EQ(value(one), 1);
  EXPECT_EQ(value(infinity), INFINITY);
  EXPECT_EQ(rounded(INFINITY), infinity);
  EXPECT_TRUE(std::isnan(value(infinity + 1)));
  EXPECT_TRUE(std::isnan(value(rounded(std::bit_cast<float>(0x7F800001)))));
  for (int bits = 0; bits < infinity; ++bits) {
    const float gap =
        bits + 1 < infinity ? value(bits + 1) - value(bits) : value(bits) - value(bits - 1);
    const float tie = value(bits) + gap / 2;
    ASSERT_EQ(rounded(-value(bits)), bits | 0x8000);
    ASSERT_EQ(rounded(std::nextafter(tie, 0.0F)), bits);
    ASSERT_EQ(rounded(tie), bits + bits % 2);
    ASSERT_EQ(rounded(std::nextafter(tie, INFINITY)), bits + 1);
  }
}

TEST(Cpu, NarrowTypesRoundToNearestEven) {
  check_rounding<Float16>(0x3C00, 0x7C00, 0x1p-24);
  check_rounding<BFloat16>(0x3F80, 0x7F80, 0x1p-133);
}

}  // namespace
}  // namespace headrace::testing
