// A panel of b's lines is copied so that each has a lane. A few of a's lines at a time are then
// broadcast against it, one term after another.

#include "cpu/fused/simd/tile_sums.hpp"

#include <algorithm>
#include <array>
#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/fused/simd/tile_sums.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::fused::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class Number>
constexpr Index lanes_of = hn::MaxLanes(hn::ScalableTag<Number>{});

/// Of the lines of b from `first` on. Lanes past the last line are 0.
template <class Number, Index Width>
HWY_INLINE void copy_panel(Number* HWY_RESTRICT panel, const Factor& b, Index first, Index depth) {
  constexpr hn::ScalableTag<Number> d;
  const Number* const lines = static_cast<const Number*>(b.first) + first * b.line_stride;
  const Index count = std::min(Width, b.count - first);
  const Index step = b.term_stride;
  if (b.line_stride == 1 && (count == Width || !HWY_MEM_OPS_MIGHT_FAULT)) {
    for (Index j = 0; j < Width; j += lanes_of<Number>) {
      const auto is_line = hn::FirstN(d, static_cast<std::size_t>(count - j));
      for (Index k = 0; k < depth; ++k) {
        const Number* const from = lines + k * step + j;
        hn::Store(HWY_MEM_OPS_MIGHT_FAULT ? hn::LoadU(d, from) : hn::MaskedLoad(is_line, d, from),
                  d, panel + k * Width + j);
      }
    }
    return;
  }
  std::fill_n(panel, depth * Width, Number{});
  for (Index j = 0; j < count; ++j) {
#pragma GCC unroll 4
    for (Index k = 0; k < depth; ++k) panel[k * Width + j] = lines[j * b.line_stride + k * step];
  }
}

template <class Number, Index Vectors>
void sum_panel(Number* sums, const Factor& a, const Factor& b, Index first, Index depth) {
  constexpr hn::ScalableTag<Number> d;
  constexpr Index lanes = lanes_of<Number>;
  constexpr Index width = Vectors * lanes;
  constexpr Index rows = 8 / Vectors;  // eight sums hide the latency of an addition
  alignas(64) std::array<Number, tile_depth * width> panel;
  copy_panel<Number, width>(panel.data(), b, first, depth);
  const auto [start, count, pitch, step] = a;
  for (Index top = 0; top < count; top += rows) {
    const Number* const group = static_cast<const Number*>(start) + top * pitch;
    std::array<const Number*, rows> lines;
    std::array<hn::Vec<decltype(d)>, rows * Vectors> totals;
#pragma GCC unroll 8
    for (Index n = 0; n < rows * Vectors; ++n) {
      lines[n / Vectors] = group + std::min(n / Vectors, count - 1 - top) * pitch;
      totals[n] = hn::Zero(d);
    }
    for (Index k = 0; k < depth; ++k) {
      __builtin_prefetch(group + (8 + (k & (rows - 1))) * pitch + k * step);
#pragma GCC unroll 8
      for (Index n = 0; n < rows * Vectors; ++n) {
        const auto own = hn::Set(d, lines[n / Vectors][k * step]);
        const auto others = hn::Load(d, &panel[k * width + n % Vectors * lanes]);
        if constexpr (std::is_integral_v<Number>) {
          totals[n] = hn::Add(hn::Mul(own, others), totals[n]);
        } else {
          totals[n] = hn::MulAdd(own, others, totals[n]);
        }
      }
    }
    const Index sums_pitch = b.count;
#pragma GCC unroll 8
    for (Index n = 0; n < rows * Vectors; ++n) {
      const Index row = top + n / Vectors;
      if (row < count)
        hn::StoreU(totals[n], d, sums + row * sums_pitch + first + n % Vectors * lanes);
    }
  }
}

template <class Number>
void sum_tile(void* result, const Factor& a, const Factor& b, Index depth) {
  constexpr Index width = 2 * lanes_of<Number>;
  auto* const sums = static_cast<Number*>(result);
  // The last panel comes first, since its vectors may run on into the next row.
  for (Index first = (b.count - 1) / width * width; first >= 0; first -= width) {
    if (b.count - first > width / 2) {
      sum_panel<Number, 2>(sums, a, b, first, depth);
    } else {
      sum_panel<Number, 1>(sums, a, b, first, depth);
    }
  }
}

}  // namespace

TileSums choose_tile_sums(Type type) {
  if (is_integer(type) && size_of(type) >= 4)
    return size_of(type) == 4 ? sum_tile<std::uint32_t> : sum_tile<std::uint64_t>;
  return type == Type::f32 ? sum_tile<float> : type == Type::f64 ? sum_tile<double> : nullptr;
}

}  // namespace headrace::cpu::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace::cpu::fused {

HWY_EXPORT(choose_tile_sums);

TileSums tile_sums_for(Type type) { return HWY_DYNAMIC_DISPATCH(choose_tile_sums)(type); }

}  // namespace headrace::cpu::fused
#endif
