#pragma once

#include <complex>
#include <cstdint>
#include <type_traits>
#include <variant>

namespace headrace {

/// A number on the host, held exactly: any integer of up to 64 bits, a real, or a complex number.
class Constant {
 public:
  using Value = std::variant<std::int64_t, std::uint64_t, std::complex<double>>;

  template <class Number>
    requires std::is_arithmetic_v<Number>
  Constant(Number number) {
    if constexpr (std::is_floating_point_v<Number>) {
      value_ = std::complex<double>{static_cast<double>(number)};
    } else if constexpr (std::is_signed_v<Number>) {
      value_ = std::int64_t{number};
    } else {
      value_ = std::uint64_t{number};
    }
  }

  template <class Real>
  Constant(std::complex<Real> number) : value_{std::complex<double>{number}} {}

  const Value& value() const { return value_; }

 private:
  Value value_;
};

}  // namespace headrace
