#pragma once

#include <complex>
#include <cstdint>
#include <functional>
#include <vector>

#include "bench/problem.hpp"
#include "headrace/queue.hpp"

namespace headrace::cli {

using Number = std::complex<double>;

enum class Operand : std::uint8_t { a, x, y };

/// Element `index` of an operand, exact in the problem's type. It is a pure function, so checking
/// a result needs no host copy of the matrix.
Number datum(const Problem& problem, Operand operand, Index index);

/// Sets element k of a contiguous vector to value(k). `value` is called from several threads.
void upload(Queue& queue, const View& target, const std::function<Number(Index)>& value);

std::vector<Number> download(Queue& queue, const View& source);

/// Calls `function` with a value of the element type.
template <class Function>
auto with_type(Type type, Function&& function) {
  if (type == Type::f32) return function(float{});
  if (type == Type::f64) return function(double{});
  if (type == Type::c32) return function(std::complex<float>{});
  return function(std::complex<double>{});
}

template <class T>
T narrow(Number value) {
  if constexpr (is_complex(type_of<T>)) {
    return static_cast<T>(value);
  } else {
    return static_cast<T>(value.real());
  }
}

}  // namespace headrace::cli
