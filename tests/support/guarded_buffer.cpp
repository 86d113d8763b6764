#include "support/guarded_buffer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <span>

namespace headrace::testing {
namespace {

constexpr Index guard = 64;

/// Calls function(encode, decode), which convert between a double and the bits of a real type.
template <class Function>
void with_encoding(Type type, Function function) {
  const auto as = [&]<class Real>(Real) {
    function([](double real) { return static_cast<Real>(real); },
             [](Real real) { return static_cast<double>(real); });
  };
  if (type == Type::f64) return as(double{});
  if (type == Type::f32) return as(float{});
  if (type == Type::f16) return as(_Float16{});
  function(
      [](double real) {
        return static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(static_cast<float>(real)) >>
                                          16);
      },
      [](std::uint16_t bits) { return double{std::bit_cast<float>(std::uint32_t{bits} << 16)}; });
}

}  // namespace

Wide random_element(std::mt19937_64& random, Type type) {
  const int bits = size_of(type) == 2 ? 8 : real_type(type) == Type::f32 ? 24 : 53;
  const auto part = [&] {
    return std::ldexp(static_cast<long double>(random() >> (64 - bits)), 1 - bits) - 1;
  };
  return {part(), is_complex(type) ? part() : 0};
}

GuardedBuffer::GuardedBuffer(Queue& queue, Type type, Index size, Index shift)
    : queue_{&queue},
      type_{type},
      size_{size},
      first_{guard + shift},
      reals_(first_ + size * parts() + guard, std::numeric_limits<double>::quiet_NaN()),
      device_reals_{queue.allocate(real_type(type), {reals_.size()})} {}

void GuardedBuffer::set_real_part(Index k, long double value) {
  reals_.at(first_ + k * parts()) = static_cast<double>(value);
}

void GuardedBuffer::set(Index k, Wide value) {
  set_real_part(k, value.real());
  if (is_complex(type_)) reals_.at(first_ + 2 * k + 1) = static_cast<double>(value.imag());
}

View GuardedBuffer::upload() {
  with_encoding(real_type(type_), [&](auto encode, auto /*decode*/) {
    std::vector<decltype(encode(0))> encoded(reals_.size());
    std::ranges::transform(reals_, encoded.begin(), encode);
    queue_->upload(std::as_bytes(std::span{encoded}), device_reals_);
  });
  return {device_reals_.memory(), type_, first_ * size_of(real_type(type_)), {size_}, {1}};
}

std::vector<double> GuardedBuffer::download() {
  std::vector<double> reals(reals_.size());
  with_encoding(real_type(type_), [&](auto encode, auto decode) {
    std::vector<decltype(encode(0))> encoded(reals.size());
    queue_->download(device_reals_, std::as_writable_bytes(std::span{encoded}));
    std::ranges::transform(encoded, reals.begin(), decode);
  });
  return reals;
}

std::vector<Wide> GuardedBuffer::elements() {
  const std::vector<double> reals = download();
  std::vector<Wide> values(size_);
  for (Index k = 0; k < size_; ++k) {
    values[k] = {reals[first_ + k * parts()], is_complex(type_) ? reals[first_ + 2 * k + 1] : 0};
  }
  return values;
}

void GuardedBuffer::expect(Index k, Expected expected) {
  expected_.resize(size_);
  expected_.at(k) = expected;
}

std::string GuardedBuffer::first_fault(long double tolerance) {
  const std::vector<double> found = download();
  for (Index at = 0; at < std::ssize(found); ++at) {
    const Index k = (at - first_) / parts();
    const auto expected = at >= first_ && k < std::ssize(expected_) ? expected_[k] : std::nullopt;
    if (expected) {
      const bool is_real_part = (at - first_) % parts() == 0;
      const long double wanted = is_real_part ? expected->value.real() : expected->value.imag();
      if (std::abs(found[at] - wanted) <= tolerance * expected->scale) continue;
      return fmt::format("a part of element {} is {}, not {}", k, found[at], wanted);
    }
    if (found[at] != reals_[at] && !(std::isnan(found[at]) && std::isnan(reals_[at]))) {
      return fmt::format("real {} changed from {} to {}", at - first_, reals_[at], found[at]);
    }
  }
  return {};
}

}  // namespace headrace::testing
