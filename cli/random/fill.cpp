#include "random/fill.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

namespace headrace::cli {
namespace {

using Complex = std::complex<double>;

bool is_8_bit_real(Type type) { return is_floating(type) && size_of(type) == 1; }

/// A power of two. The type holds every whole number from 0 to below it.
int whole_numbers(Type type) {
  if (type == Type::boolean) return 2;
  return is_4_bit(type) || is_8_bit_real(type) ? 8 : 128;
}

Uniform uniform_for(Type type) { return {.high = is_floating(type) ? 1.0 : whole_numbers(type)}; }

Normal normal_for(Type type) {
  if (is_floating(type)) return {};
  return {.mean = (whole_numbers(type) - 1) / 2.0, .stddev = whole_numbers(type) / 8.0};
}

Complex full_value(Type type) {
  return {type == Type::boolean ? 1.0 : 3.0, is_complex(type) ? -2.0 : 0.0};
}

/// Of arange and linspace, which start at 0. A power of two makes every product exact, so a device
/// with no f64 has the same bits.
Complex step_of(const Fill& fill) {
  if (fill.pattern == Pattern::arange && !is_floating(fill.type)) return 1;
  const double step = whole_numbers(fill.type) /
                      static_cast<double>(std::bit_ceil(static_cast<std::uint64_t>(fill.size)));
  return {step, fill.pattern == Pattern::linspace && is_complex(fill.type) ? step / 2 : 0};
}

bool holds_every_index(Type type, Index size) {
  if (!is_integer(type)) return is_floating(type);
  const Index bits = 8 * size_of(type) - (is_signed_integer(type) ? 1 : 0);
  return std::cmp_less_equal(std::bit_width(static_cast<std::uint64_t>(size - 1)), bits);
}

/// An element of full, eye, arange or linspace, before it is rounded to the type.
Complex defined_value(const Fill& fill, Index index) {
  if (fill.pattern == Pattern::full) return full_value(fill.type);
  if (fill.pattern == Pattern::eye) return index / fill.side == index % fill.side ? 1 : 0;
  const Complex point = static_cast<double>(index) * step_of(fill);
  return is_floating(fill.type) ? point : std::floor(point.real());
}

reference::Distribution distribution_of(const Fill& fill) {
  const int count = whole_numbers(fill.type);
  switch (fill.pattern) {
    case Pattern::uniform: return uniform_for(fill.type);
    case Pattern::uniform_bits: return Uniform{-1, 1, is_8_bit_real(fill.type) ? 2 : 5};
    case Pattern::integers_pow2: return Integers{.high = count};
    case Pattern::integers_other: return Integers{.high = count - 1};
    case Pattern::normal: return normal_for(fill.type);
    case Pattern::bernoulli: return reference::Bernoulli{0.3};
    default: return reference::Raw{};
  }
}

}  // namespace

std::string_view name_of(Pattern pattern) {
  constexpr std::array<std::string_view, 13> names{
      "raw",  "uniform", "uniform bits", "integers pow2", "integers other", "normal", "bernoulli",
      "full", "eye",     "arange",       "linspace",      "tril",           "triu"};
  return names.at(static_cast<std::size_t>(pattern));
}

bool Fill::runs_on(Device device) const {
  if (!device.supports(type)) return false;
  const bool has_its_reals = !is_integer(type) || size_of(type) < 4 || device.supports(Type::f64);
  switch (pattern) {
    case Pattern::uniform_bits: return is_floating(type);
    case Pattern::integers_other: return type != Type::boolean;
    case Pattern::normal: return has_its_reals;
    case Pattern::eye: return !is_4_bit(type);
    case Pattern::arange: return holds_every_index(type, size);
    case Pattern::linspace: return !is_4_bit(type) && has_its_reals;
    default: return true;
  }
}

Index Fill::bytes_moved() const {
  return bytes_written() + (has_input() ? side * (side + 1) / 2 * size_of(type) : 0);
}

View Fill::view_in(const Memory& block) const {
  const Index start = offset * size_of(type);
  if (side == 0) return {block, type, start, {size}, {1}};
  const View matrix{block, type, start, {side, side}, {side, 1}};
  return is_transposed ? matrix.transposed() : matrix;
}

void Fill::draw(Queue& queue, const View& out, Index first) const {
  Generator source = generator;
  source.advance(first);
  reference::fill(source, queue, out, distribution_of(*this));
}

void Fill::run(Queue& queue, const View& input, const View& out) const {
  const auto count = static_cast<double>(size);
  switch (pattern) {
    case Pattern::full: return full(queue, out, full_value(type));
    case Pattern::eye: return eye(queue, out);
    case Pattern::arange: return arange(queue, out, 0, count * step_of(*this), step_of(*this));
    case Pattern::linspace: return linspace(queue, out, 0, (count - 1) * step_of(*this));
    case Pattern::tril: return tril(queue, input, out);
    case Pattern::triu: return triu(queue, input, out);
    default: return draw(queue, out);
  }
}

reference::Bounds Fill::expected(Index element, int part) const {
  if (has_input()) {
    const Index diagonal = element % side - element / side;
    if (pattern == Pattern::tril ? diagonal > 0 : diagonal < 0) return {0, 0};
  }
  if (is_random() || has_input()) {
    return random_part(generator, type, distribution_of(*this),
                       element * reference::parts_in(type) + part);
  }
  const Complex exact = defined_value(*this, element);
  const reference::Wide value = reference::converted({exact}, Type::f64, type).value;
  const reference::Real number = part == 1 && is_complex(type) ? value.imag() : value.real();
  return {number, number};
}

}  // namespace headrace::cli
