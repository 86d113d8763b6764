#include "cpu/window/taps.hpp"

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/window/taps.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using detail::WindowFold;

template <WindowFold Fold, bool HasPeriod>
void fold_taps(float* outputs, Index count, const TapLine& line) {
  constexpr hn::CappedTag<float, 16> d;
  constexpr Index lanes = hn::MaxLanes(d);
  constexpr Index vectors = std::min<Index>(8, tap_block / lanes);
  const Index turn = vectors * lanes % line.period;
  Index phase = 0;
  const auto repeating = [&](const float* values, Index v) HWY_ATTR {
    return HasPeriod ? hn::LoadU(d, values + phase + v * lanes) : hn::Set(d, *values);
  };
  for (Index first = 0; first < count; first += vectors * lanes) {
    std::array<hn::Vec<decltype(d)>, vectors> folds;
#pragma GCC unroll 8
    for (Index v = 0; v < vectors; ++v) folds[v] = repeating(line.starts, v);
    for (const auto [inputs, weights] : line.taps) {
#pragma GCC unroll 8
      for (Index v = 0; v < vectors; ++v) {
        const auto x = hn::LoadU(d, inputs + first + v * lanes);
        if constexpr (Fold == WindowFold::max) {
          folds[v] = hn::IfThenElse(hn::Or(hn::Gt(x, folds[v]), hn::IsNaN(x)), x, folds[v]);
        } else if constexpr (Fold == WindowFold::average) {
          folds[v] = hn::Add(folds[v], x);
        } else {
          folds[v] = hn::MulAdd(x, repeating(weights, v), folds[v]);
        }
      }
    }
#pragma GCC unroll 8
    for (Index v = 0; v < vectors; ++v) {
      if constexpr (Fold == WindowFold::average) {
        const auto along = hn::LoadU(d, line.divisors + first + v * lanes);
        folds[v] = hn::Div(folds[v], hn::Mul(along, hn::Set(d, line.row_divisor)));
      }
      hn::StoreU(folds[v], d, outputs + first + v * lanes);
    }
    phase += phase + turn < line.period ? turn : turn - line.period;
  }
}

}  // namespace

TapLoop choose_tap_loop(WindowFold fold, Index period) {
  if (fold == WindowFold::max) return fold_taps<WindowFold::max, false>;
  if (fold == WindowFold::average) return fold_taps<WindowFold::average, false>;
  return period > 1 ? fold_taps<WindowFold::weighted_sum, true>
                    : fold_taps<WindowFold::weighted_sum, false>;
}

}  // namespace headrace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace::cpu {

HWY_EXPORT(choose_tap_loop);

TapLoop tap_loop_for(detail::WindowFold fold, Index period) {
  return HWY_DYNAMIC_DISPATCH(choose_tap_loop)(fold, period);
}

}  // namespace headrace::cpu
#endif
