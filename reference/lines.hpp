#pragma once

// Functions of arrays whose every result depends on one whole line of reals.

#include "reference/numbers.hpp"

namespace headrace::reference {

enum class LineFunction : std::uint8_t { softmax, layer_norm, sort, argsort };

/// What layer_norm adds to the variance.
inline constexpr double layer_norm_epsilon = 1e-5;

/// The results for a line whose elements have this type. Each step may round to that type.
std::vector<Number> of_line(LineFunction function, Type type, const std::vector<Real>& line);

/// An element of the matrix product of the last two axes.
Wide product_at(const Operand& a, const Operand& b, const Shape& index);

}  // namespace headrace::reference
