#include <fmt/core.h>

#include <cmath>

#include "support/devices.hpp"
#include "support/random_model.hpp"
#include "support/stored_numbers.hpp"

namespace headrace::testing {
namespace {

using enum Type;
using Draw = std::function<void(Generator&, Queue&, const Matrix&)>;

const Draw uniform = [](Generator& g, Queue& q, const Matrix& a) { g.uniform(q, a, {-1, 1, 4}); };
const Draw definite = [](Generator& g, Queue& q, const Matrix& a) { g.positive_definite(q, a); };
const Draw conditioned = [](Generator& g, Queue& q, const Matrix& a) { g.well_conditioned(q, a); };

/// Every element of A, row after row.
std::vector<Wide> elements_of(Queue& queue, const Matrix& a) {
  const Type type = a.elements().type();
  const View dense = queue.allocate(type, {a.rows(), a.columns()});
  convert(queue, a, full(dense));
  const std::vector<long double> parts = parts_of(queue, dense);
  std::vector<Wide> elements(dense.size());
  for (std::size_t k = 0; k < elements.size(); ++k)
    elements[k] = is_complex(type) ? Wide{parts[2 * k], parts[2 * k + 1]} : parts[k];
  return elements;
}

std::vector<Matrix> triangles(Queue& queue, Type type, Index n, Triangle triangle) {
  const auto memory = [&](const Arrangement& placement) { return place(queue, type, placement); };
  return {full(memory({.shape = {n, n}, .padding = 3}), triangle),
          full(memory({.shape = {n, n}, .order = {1, 0}}), triangle),
          packed(memory({{n * n}}), n, triangle),
          packed(memory({{n * n}}), n, triangle, row_major),
          band(memory({{n, n + 1}}), n, n - 1, triangle),
          band(memory({{n, n}}), n, n - 1, triangle, row_major)};
}

class RandomMatrices : public OnDevice {
 protected:
  static std::vector<Wide> drawn(Queue& queue, const Matrix& a, const Draw& draw,
                                 Engine engine = Engine::philox4x32_10) {
    Generator generator{8, {engine, 2, 5}};
    draw(generator, queue, a);
    EXPECT_EQ(generator.position(), 5 + a.rows() * a.columns());
    return elements_of(queue, a);
  }

  Queue host{Device::open("cpu")};
};
ON_EVERY_DEVICE(RandomMatrices);

TEST_P(RandomMatrices, SmallOnesDoNotDependOnStorageOrDevice) {
  constexpr Index n = 9;
  const Type type = coverage().types[0];
  const auto expected = drawn(host, hermitian(triangles(host, type, n, lower)[0]), definite);
  for (const Triangle triangle : {upper, lower}) {
    for (const Matrix& stored : triangles(queue(), type, n, triangle))
      EXPECT_EQ(drawn(queue(), hermitian(stored), definite), expected);
  }
}

TEST_P(RandomMatrices, EveryStructureIsTheSameInEveryStorage) {
  constexpr Index n = 70;
  using Structure = std::function<Matrix(const Matrix&)>;
  const std::vector<Structure> structures{[](const Matrix& a) { return hermitian(a); },
                                          [](const Matrix& a) { return symmetric(a); },
                                          [](const Matrix& a) { return triangular(a); },
                                          [](const Matrix& a) { return triangular(a, unit); }};
  std::vector<Type> types = coverage().types;
  if (types.size() == 4) types.insert(types.end(), {f16, bf16});
  int turn = 0;
  for (const Type type : types) {
    const Engine engine = all_engines[turn++ * 3 % 4];
    for (const Draw& draw : {uniform, conditioned}) {
      for (const Structure& structure : structures) {
        for (const Triangle triangle : {upper, lower}) {
          const auto expected =
              drawn(host, structure(triangles(host, type, n, triangle)[0]), draw, engine);
          for (const Matrix& stored : triangles(queue(), type, n, triangle))
            ASSERT_TRUE(drawn(queue(), structure(stored), draw, engine) == expected)
                << name_of(type);
          const Matrix other = triangles(queue(), type, n, triangle == upper ? lower : upper)[2];
          ASSERT_TRUE(drawn(queue(), adjoint(structure(other)), draw, engine) == expected)
              << name_of(type);
        }
      }
    }
  }
}

TEST_P(RandomMatrices, OnlyReferencedElementsAreWrittenAndBatchesGoOn) {
  const Type type = coverage().types[0];
  const View batch = place(queue(), type, {{2, 6, 6}});
  const std::vector<long double> before = parts_of(queue(), batch);
  Generator generator{4};
  generator.uniform(queue(), triangular(full(batch, lower), unit), {5, 6});
  const std::vector<long double> after = parts_of(queue(), batch);
  EXPECT_EQ(generator.position(), 72);

  const View second = place(host, type, {{6, 6}});
  Generator{4, {.position = 36}}.uniform(host, full(second), {5, 6});
  const std::vector<long double> expected = parts_of(host, second);
  for (std::size_t k = 0; k < expected.size(); ++k) {
    const std::size_t element = k / parts_in(type);
    const std::size_t at = expected.size() + k;
    const bool is_kept =
        after[at] == before[at] || (std::isnan(after[at]) && std::isnan(before[at]));
    EXPECT_TRUE(element / 6 > element % 6 ? after[at] == expected[k] : is_kept) << k;
  }
}

// By Gershgorin's circles, rows and columns like these bound the eigenvalues and singular values.
TEST(RandomMatrix, IsDominatedByItsDiagonal) {
  Queue queue{Device::open("cpu")};
  constexpr Index n = 200;
  for (const Type type : {f32, c64, bf16}) {
    const auto memory = [&](const Extents& shape) { return queue.allocate(type, shape); };
    for (const Matrix& a :
         {hermitian(packed(memory({n * n}), n, upper)),
          hermitian(band(memory({n, 2}), n, 1, lower)), triangular(full(memory({n, n}), lower)),
          band(memory({n, 6}), n, n, 2, 3)}) {
      const bool is_definite = a.form().structure == detail::Structure::hermitian;
      Generator generator{0};
      is_definite ? generator.positive_definite(queue, a, 0.25)
                  : generator.well_conditioned(queue, a, 0.25);
      const std::vector<Wide> elements = elements_of(queue, a);
      long double largest_sum = 0;
      Index negative = 0;
      for (Index i = 0; i < n; ++i) {
        long double row = 0;
        long double column = 0;
        for (Index j = 0; j < n; ++j) {
          row += j == i ? 0 : std::abs(elements[i * n + j]);
          column += j == i ? 0 : std::abs(elements[j * n + i]);
        }
        largest_sum = std::max({largest_sum, row, column});
        EXPECT_NEAR(std::abs(elements[i * n + i]), 1, 0.125);
        negative += elements[i * n + i].real() < 0 ? 1 : 0;
      }
      EXPECT_THAT(largest_sum, ::testing::AllOf(::testing::Gt(0.03), ::testing::Le(0.125)));
      EXPECT_NEAR(negative, is_definite ? 0 : n / 2, is_definite ? 0 : 30);
    }
  }
}

TEST(RandomMatrix, HasPinnedValues) {
  Queue queue{Device::open("cpu")};
  Generator generator{42};
  std::string text;
  for (const Draw& draw : {uniform, definite, conditioned}) {
    const Matrix stored = packed(queue.allocate(c32, {3}), 2, lower);
    draw(generator, queue, generator.position() < 8 ? hermitian(stored) : triangular(stored));
    for (const long double part : parts_of(queue, stored.elements()))
      text += fmt::format("{} ", static_cast<float>(part));
  }
  EXPECT_EQ(text,
            "-0.0625 0 0.75 0.9375 0.3125 0 "
            "1.0649512 0 -0.063224174 0.062826686 1.0759767 0 "
            "-0.53551894 -0.9766883 0.15656891 0.16149208 0.48080352 -0.9387267 ");
}

TEST(RandomMatrix, RefusesWhatCannotBeMade) {
  Queue queue{Device::open("cpu")};
  Generator generator{0};
  const Matrix stored = full(queue.allocate(c32, {3, 3}), upper);
  EXPECT_REFUSED([&] { generator.positive_definite(queue, symmetric(stored)); },
                 "must be hermitian");
  EXPECT_REFUSED([&] { generator.positive_definite(queue, triangular(stored)); },
                 "must be hermitian");
  EXPECT_REFUSED([&] { generator.well_conditioned(queue, triangular(stored), 1); }, "spread = 1");
  EXPECT_REFUSED([&] { generator.uniform(queue, full(queue.allocate(i32, {3, 3}))); }, "i32");
  EXPECT_EQ(generator.position(), 0);
}

}  // namespace
}  // namespace headrace::testing
