#pragma once

#include <algorithm>
#include <limits>

#include "core/index_math.hpp"
#include "cpu/operands.hpp"
#include "cpu/range.hpp"
#include "problems/window.hpp"

namespace headrace::cpu {

/// Those k below `count` for which start + k * step is one of `inputs` places.
inline Range inside(Index start, Index step, Index count, Index inputs) {
  const auto reaching = [&](Index place) {
    if (place <= start) return Index{0};
    return std::min(count, step == 1 ? place - start : (place - start - 1) / step + 1);
  };
  return {reaching(0), reaching(inputs)};
}

inline float identity_of(detail::WindowFold fold) {
  return fold == detail::WindowFold::max ? -std::numeric_limits<float>::infinity() : 0;
}

inline Index divisor_along(const detail::Sweep& sweep, Index output, bool counts_padding) {
  const Index start = output * sweep.stride - sweep.padding;
  const Index margin = counts_padding ? sweep.padding : 0;
  return std::min(start + sweep.taps, sweep.inputs + margin) - std::max(start, -margin);
}

/// How far a window's first tap that is not leading padding lies from its start.
inline Index past_padding(const detail::Sweep& sweep, Index output) {
  return detail::round_up(std::max<Index>(sweep.padding - output * sweep.stride, 0),
                          sweep.dilation);
}

template <class Stored>
Stored* element_of(const detail::Images& images, Index n, Index c, Index h, Index w) {
  return pointer_to<Stored>({images.handle, images.offset}) + n * images.image +
         c * images.channel + h * images.row + w * images.column;
}

}  // namespace headrace::cpu
