#pragma once

#include <complex>
#include <type_traits>
#include <variant>

#include "headrace/view.hpp"

namespace headrace {

/// A factor such as alpha or beta: a number on the host, or one element on the device, which is
/// read when the work runs.
class Scalar {
 public:
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Scalar(Number value) : value_{std::complex<double>{static_cast<double>(value)}} {}

  template <class Real>
  Scalar(std::complex<Real> value) : value_{std::complex<double>{value}} {}

  Scalar(const View& element) : value_{element} {}

  /// Exactly one of these two is not null.
  const std::complex<double>* on_host() const { return std::get_if<std::complex<double>>(&value_); }
  const View* on_device() const { return std::get_if<View>(&value_); }

 private:
  std::variant<std::complex<double>, View> value_;
};

}  // namespace headrace
