#include "support/level2_case.hpp"

#include <fmt/core.h>

#include "support/property.hpp"

namespace headrace::testing {
namespace {

long double tolerance_of(Type type) {
  if (type == Type::bf16) return 0x1.1p-8;
  if (type == Type::f16) return 0x1.1p-11;
  return real_type(type) == Type::f32 ? 0x1p-21 : 0x1p-50;
}

Setting input_setting(const Case& c) {
  return c.shared_input ? Setting{.type = c.setting.type, .shift = c.setting.shift} : c.setting;
}

Setting with_type(Setting setting, Type type) {
  setting.type = type;
  return setting;
}

void multiply_by_shards(Queue& queue, Index shards, const Scalar& alpha, const Matrix& a,
                        const View& x, Scalar beta, const View& y) {
  const bool by_rows = a.form().layout == row_major;
  const Matrix stored = by_rows ? transposed(a) : a;
  for (const ColumnRange range : split_packed(stored.columns(), lower, shards)) {
    const Shard shard = columns_of(stored, range);
    matvec(queue, alpha, by_rows ? transposed(shard) : shard, x, std::exchange(beta, 1), y);
  }
}

std::string described(const Case& c, const std::string& fault) {
  if (fault.empty()) return fault;
  return fmt::format("{}, {} x {}, storage {}, structure {}, {} members: {}",
                     name_of(c.setting.type), c.a.rows, c.a.columns, static_cast<int>(c.a.storage),
                     static_cast<int>(c.a.structure), c.setting.members, fault);
}

}  // namespace

MatrixSpec any_matrix(const std::vector<Structure>& structures, Index max_n) {
  const auto size = [&] { return any_from(0, any_from(0, 2) == 0 ? 12 : max_n); };
  const auto width = [&] { return any_from(0, any_bool() ? 4 : max_n); };
  MatrixSpec spec{.structure = any_of(structures), .rows = size()};
  const bool is_general = spec.structure == Structure::general;
  spec.storage = static_cast<Storage>(any_from(0, is_general ? 1 : 2));
  if (is_general) spec.columns = size();
  spec.below = width();
  spec.above = width();
  spec.triangle = any_bool() ? upper : lower;
  spec.layout = any_bool() ? column_major : row_major;
  spec.diagonal = spec.structure == Structure::triangular && any_bool() ? unit : non_unit;
  spec.padding = any_of<Index>({0, 0, 1, 4});
  spec.transposed = any_bool();
  spec.conjugated = any_bool();
  return spec;
}

Case any_case(const Coverage& coverage, const std::vector<Structure>& structures, Index max_n) {
  const Type type = any_of(coverage.types);
  const auto factor = [&] {
    const std::complex<double> general{-0.75, is_complex(type) ? 1.5 : 0};
    return any_of<std::complex<double>>({general, general, general, 1, 0});
  };
  const auto increment = [] { return any_of<Index>({1, 1, -1, 2, -3}); };
  const auto members = any_of<Index>({0, 0, 0, 1, 3, max_n <= 80 ? 7 : 2});
  return {.setting = {type, members, coverage.pointers && members > 0 && any_bool(),
                      any_of(coverage.shifts)},
          .a = any_matrix(structures, max_n),
          .incx = increment(),
          .incy = increment(),
          .alpha = factor(),
          .beta = factor(),
          .device_scalars = any_bool(),
          .shared_input = any_from(0, 3) == 0,
          .variant = any_bool()};
}

std::string product_fault(Queue& queue, const Case& c) {
  std::mt19937_64 random{static_cast<std::uint64_t>(c.a.rows)};
  const bool in_place = c.variant && c.a.structure == Structure::triangular;
  const Type type = c.setting.type;
  const Setting sums = with_type(c.setting, compute_type(type));
  TestScalar alpha{queue, sums, in_place ? 1 : c.alpha, c.device_scalars && !in_place};
  TestScalar beta{queue, sums, in_place ? 0 : c.beta, c.device_scalars};
  // With a factor of 0, its operands keep their NaN.
  const bool reads = in_place || c.alpha != 0.0;
  TestMatrix a{queue, c.setting, c.a, random, reads};
  // The vectors of a narrow matrix take either type.
  const Type x_type = c.incx > 0 ? type : sums.type;
  const Type y_type = c.incy > 0 ? type : sums.type;
  TestVector x{queue, with_type(input_setting(c), x_type), a.columns(), c.incx, random, reads};
  TestVector y{queue,  with_type(c.setting, y_type), a.rows(), c.incy,
               random, in_place || c.beta != 0.0};

  for (Index m = 0; m < y.members(); ++m) {
    std::vector<Expected> expected(a.rows(), {0, 0x1p-13});
    a.for_each(false, [&](Index i, Index j) {
      expected[i].add(alpha.at(m) * a.at(m, i, j), (in_place ? y : x).at(m, j));
    });
    for (Index i = 0; i < a.rows(); ++i) {
      expected[i].add(beta.at(m), y.at(m, i));
      y.expect(m, i, expected[i]);
    }
  }
  const View input = x.view();
  if (in_place) {
    matvec(queue, a.matrix(), y.view());
  } else if (c.shards > 0) {
    multiply_by_shards(queue, c.shards, alpha.scalar(), a.matrix(), input, beta.scalar(), y.view());
  } else {
    matvec(queue, alpha.scalar(), a.matrix(), input, beta.scalar(), y.view());
  }
  return described(c, y.first_fault(tolerance_of(y_type)) + x.first_fault(0) + a.first_fault(0));
}

std::string update_fault(Queue& queue, const Case& c) {
  std::mt19937_64 random{static_cast<std::uint64_t>(c.a.rows)};
  const bool is_general = c.a.structure == Structure::general;
  const bool is_hermitian = c.a.structure == Structure::hermitian;
  const bool has_y = is_general || c.variant;
  const bool real_alpha = is_hermitian && !has_y;
  TestScalar alpha{queue,
                   with_type(c.setting, real_alpha ? real_type(c.setting.type) : c.setting.type),
                   real_alpha ? c.alpha.real() : c.alpha, c.device_scalars};
  TestMatrix a{queue, c.setting, c.a, random};
  TestVector x{queue, input_setting(c), a.rows(), c.incx, random, c.alpha != 0.0};
  TestVector y{queue, c.setting, a.columns(), c.incy, random, c.alpha != 0.0};

  const bool conjugates = is_hermitian || (is_general && c.variant);
  const auto across = [&](Wide value) { return conjugates ? std::conj(value) : value; };
  for (Index m = 0; m < a.members(); ++m) {
    if (alpha.at(m) == Wide{}) continue;
    a.for_each(true, [&](Index i, Index j) {
      Expected sum;
      sum.add(1, a.at(m, i, j));
      sum.add(alpha.at(m) * x.at(m, i), across((has_y ? y : x).at(m, j)));
      if (has_y && !is_general) sum.add(across(alpha.at(m)) * y.at(m, i), across(x.at(m, j)));
      a.expect(m, i, j, sum);
    });
  }
  const View second = y.view();
  if (!has_y) {
    rank_update(queue, alpha.scalar(), x.view(), a.matrix());
  } else if (is_general && c.variant) {
    rank_update(queue, alpha.scalar(), x.view(), conjugated(second), a.matrix());
  } else {
    rank_update(queue, alpha.scalar(), x.view(), second, a.matrix());
  }
  return described(
      c, a.first_fault(tolerance_of(c.setting.type)) + x.first_fault(0) + y.first_fault(0));
}

std::string solve_fault(Queue& queue, const Case& c, long double scale) {
  std::mt19937_64 random{static_cast<std::uint64_t>(c.a.rows)};
  TestMatrix a{queue, input_setting(c), c.a, random, true, scale};
  TestVector x{queue, c.setting, a.rows(), c.incx, random};
  const TestVector b = x;
  solve(queue, a.matrix(), x.view());
  x.download();
  for (Index m = 0; m < x.members(); ++m) {
    std::vector<Expected> sums(a.rows());
    a.for_each(false, [&](Index i, Index j) { sums[i].add(a.at(m, i, j), x.at(m, j)); });
    for (Index i = 0; i < a.rows(); ++i) {
      const long double residual = size_of_wide(sums[i].value - b.at(m, i)) / sums[i].scale;
      if (!(residual <= 4 * tolerance_of(c.setting.type))) {
        return described(c, fmt::format("equation {} has residual {}", i, residual));
      }
    }
  }
  return described(c, x.first_fault(0) + a.first_fault(0));
}

std::string conversion_fault(Queue& queue, const Case& c, const MatrixSpec& target) {
  std::mt19937_64 random{static_cast<std::uint64_t>(c.a.rows)};
  TestMatrix from{queue, input_setting(c), c.a, random};
  TestMatrix to{queue, c.setting, target, random, false};
  for (Index m = 0; m < to.members(); ++m) {
    to.for_each(true, [&](Index i, Index j) { to.expect(m, i, j, {from.at(m, i, j)}); });
  }
  convert(queue, from.matrix(), to.matrix());
  return described(c, to.first_fault(0) + from.first_fault(0));
}

}  // namespace headrace::testing
