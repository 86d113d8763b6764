#include "support/product_case.hpp"

#include <fmt/core.h>

#include <cmath>

#include "support/guarded_buffer.hpp"
#include "support/property.hpp"

namespace headrace::testing {
namespace {

long double size_of_wide(Wide value) { return std::abs(value.real()) + std::abs(value.imag()); }

/// A vector with BLAS's increment.
struct Strided {
  Strided(Queue& queue, const ProductCase& c, Index step)
      : length{c.n},
        increment{step},
        buffer{queue, c.type, c.n == 0 ? 0 : 1 + (c.n - 1) * std::abs(step), c.shift} {}

  Index position(Index i) const { return (increment < 0 ? i - (length - 1) : i) * increment; }
  View upload() { return buffer.upload().slice(position(0), length, increment); }

  Index length;
  Index increment;
  GuardedBuffer buffer;
};

Scalar scalar_for(Queue& queue, const ProductCase& c, std::complex<double> value) {
  if (!c.device_scalars) return value;
  GuardedBuffer buffer{queue, c.type, 1, c.shift};
  buffer.set(0, value);
  return buffer.upload();
}

/// Visits the stored triangle in the order of packed memory.
void for_each_stored(const ProductCase& c, const std::function<void(Index, Index)>& visit) {
  for (Index outer = 0; outer < c.n; ++outer) {
    for (Index inner = 0; inner < c.n; ++inner) {
      const Index i = c.layout == column_major ? inner : outer;
      const Index j = c.layout == column_major ? outer : inner;
      if (c.triangle == upper ? i <= j : i >= j) visit(i, j);
    }
  }
}

}  // namespace

ProductCase any_product_case(const std::vector<Type>& types, Index max_n) {
  const Type type = any_of(types);
  const auto factor = [&] {
    const std::complex<double> general{-0.75, is_complex(type) ? 1.5 : 0};
    return any_of<std::complex<double>>({general, general, 1, 0});
  };
  const auto increment = [] { return any_of<Index>({1, -1, 2, -3}); };
  return {.type = type,
          .n = any_from(0, any_bool() ? 40 : max_n),
          .triangle = any_bool() ? upper : lower,
          .layout = any_bool() ? column_major : row_major,
          .is_hermitian = any_bool(),
          .incx = increment(),
          .incy = increment(),
          .shift = any_from(0, 5),
          .alpha = factor(),
          .beta = factor(),
          .device_scalars = any_bool()};
}

std::string fault_in(Queue& queue, const ProductCase& c) {
  std::mt19937_64 random{static_cast<std::uint64_t>(c.n)};
  GuardedBuffer a{queue, c.type, c.n * (c.n + 1) / 2, c.shift};
  Strided x{queue, c, c.incx};
  Strided y{queue, c, c.incy};

  // With a factor of 0, its operands keep their NaN.
  std::vector<Wide> x_values(c.n);
  std::vector<Expected> expected(c.n);
  const auto add_term = [&](Index i, Wide factor, Wide value) {
    expected[i].value += factor * value;
    expected[i].scale += size_of_wide(factor) * size_of_wide(value);
  };
  for (Index i = 0; i < c.n; ++i) {
    x_values[i] = random_element(random, c.type);
    const Wide y_value = random_element(random, c.type);
    if (c.alpha != 0.0) x.buffer.set(x.position(i), x_values[i]);
    if (c.beta != 0.0) y.buffer.set(y.position(i), y_value);
    add_term(i, c.beta, y_value);
  }
  Index k = 0;
  for_each_stored(c, [&](Index i, Index j) {
    if (c.alpha == 0.0) return;
    Wide element = random_element(random, c.type);
    if (i == j && c.is_hermitian) {
      element = element.real();
      a.set_real_part(k++, element.real());
    } else {
      a.set(k++, element);
    }
    add_term(i, Wide{c.alpha} * element, x_values[j]);
    const Wide mirror = c.is_hermitian ? std::conj(element) : element;
    if (i != j) add_term(j, Wide{c.alpha} * mirror, x_values[i]);
  });
  for (Index i = 0; i < c.n; ++i) y.buffer.expect(y.position(i), expected[i]);

  const Matrix stored = packed(a.upload(), c.n, c.triangle, c.layout);
  matvec(queue, scalar_for(queue, c, c.alpha),
         c.is_hermitian ? hermitian(stored) : symmetric(stored), x.upload(),
         scalar_for(queue, c, c.beta), y.upload());

  const long double tolerance = real_type(c.type) == Type::f32 ? 0x1p-21 : 0x1p-50;
  const std::string fault =
      y.buffer.first_fault(tolerance) + x.buffer.first_fault(0) + a.first_fault(0);
  return fault.empty() ? fault : fmt::format("{}, n = {}: {}", name_of(c.type), c.n, fault);
}

}  // namespace headrace::testing
