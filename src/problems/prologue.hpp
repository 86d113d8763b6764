#pragma once

// What both back ends know of a prologue. A *place* counts its points, line after line.

#include "problems/fused.hpp"

namespace headrace::detail {

inline constexpr int max_prologue_values = 3;

inline int value_count(const Prologue& prologue) {
  return static_cast<int>(prologue.bound.program->operands.size()) - prologue.bound.program->inputs;
}

inline Type value_type(const Prologue& prologue, int value) {
  return prologue.bound.program->operands[prologue.bound.program->inputs + value].type;
}

/// The points in the order of their places.
inline Space places_of(const Prologue& prologue) {
  const std::size_t operands = prologue.bound.program->operands.size();
  Space places = prologue.along;
  for (int k = 0; k < prologue.lines.rank; ++k) {
    const Axis& next = prologue.lines.axes[k];
    Axis& last = places.axes[places.rank - 1];
    bool continues = true;
    for (std::size_t j = 0; j < operands; ++j)
      continues = continues && next.strides[j] == last.strides[j] * last.extent;
    if (last.extent == 1) {
      last = next;
    } else if (continues || next.extent == 1) {
      last.extent *= next.extent;
    } else {
      places.axes[places.rank++] = next;
    }
  }
  return places;
}

}  // namespace headrace::detail
