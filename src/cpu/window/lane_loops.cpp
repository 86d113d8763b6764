#include "cpu/window/lane_loops.hpp"

#include <array>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/window/lane_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<float, most_lanes> d;
constexpr hn::RebindToSigned<decltype(d)> integers;
constexpr Index lanes = hn::MaxLanes(d);
using Vector = hn::Vec<decltype(d)>;

/// Calls work(first pixel, first channel) for each vector of each `Pixels` neighbours.
template <Index Pixels, class Work>
HWY_INLINE void for_each_vector(const LaneRow& row, const Work& work) {
  for (Index first = 0; first < row.count; first += Pixels) {
    for (Index c = 0; c < row.depth; c += lanes) work(first, c);
  }
}

/// Each result is start(channel), with add(sum, tap, channel, offset of its input) for each tap.
template <class Start, class Add>
HWY_INLINE void fold_taps(const LaneRow row, float* results, const Start& start, const Add& add) {
  for_each_vector<pixels_at_once>(row, [&](Index first, Index c) HWY_ATTR {
    std::array<Vector, pixels_at_once> sums;
    sums.fill(start(c));
    for (const LaneTap& tap : row.taps) {
      const Index at = first * row.input_step + c + tap.input;
#pragma GCC unroll 8
      for (Index k = 0; k < pixels_at_once; ++k)
        sums[k] = add(sums[k], tap, c, at + k * row.input_step);
    }
#pragma GCC unroll 8
    for (Index k = 0; k < pixels_at_once; ++k)
      hn::StoreU(sums[k], d, results + (first + k) * row.result_step + c);
  });
}

void sum(const LaneRow& row, const float* weights, const float* bias, float* results) {
  const float* const inputs = row.inputs;
  const auto start = [&](Index c) HWY_ATTR { return hn::LoadU(d, bias + c); };
  if (!weights) {
    return fold_taps(row, results, start,
                     [&](Vector total, const LaneTap&, Index, Index at)
                         HWY_ATTR { return hn::Add(total, hn::LoadU(d, inputs + at)); });
  }
  fold_taps(row, results, start, [&](Vector total, const LaneTap& tap, Index c, Index at) HWY_ATTR {
    return hn::MulAdd(hn::LoadU(d, inputs + at), hn::LoadU(d, weights + tap.weight + c), total);
  });
}

void route(const LaneRow& row, const std::int32_t* places, float* results) {
  const float* const inputs = row.inputs;
  fold_taps(
      row, results, [](Index) HWY_ATTR { return hn::Zero(d); },
      [&](Vector total, const LaneTap& tap, Index, Index at) HWY_ATTR {
        const auto is_chosen =
            hn::Eq(hn::LoadU(integers, places + at), hn::Set(integers, tap.place));
        return hn::Add(total,
                       hn::IfThenElseZero(hn::RebindMask(d, is_chosen), hn::LoadU(d, inputs + at)));
      });
}

template <bool HasPlaces>
HWY_INLINE void find_largest(const LaneRow row, const LaneLoops::Places places, float* results) {
  constexpr Index pixels = 4;
  for_each_vector<pixels>(row, [&](Index first, Index c) HWY_ATTR {
    std::array<Vector, pixels> best;
    std::array<hn::Vec<decltype(integers)>, pixels> chosen;
    best.fill(hn::Set(d, -INFINITY));
#pragma GCC unroll 4
    for (Index k = 0; k < pixels; ++k)
      chosen[k] = hn::Set(integers, places.first_row + places.first_columns[first + k]);
    for (const LaneTap& tap : row.taps) {
#pragma GCC unroll 4
      for (Index k = 0; k < pixels; ++k) {
        const Vector x = hn::LoadU(d, row.inputs + (first + k) * row.input_step + c + tap.input);
        const auto wins = hn::Or(hn::Gt(x, best[k]), hn::IsNaN(x));
        best[k] = hn::IfThenElse(wins, x, best[k]);
        chosen[k] =
            hn::IfThenElse(hn::RebindMask(integers, wins), hn::Set(integers, tap.place), chosen[k]);
      }
    }
#pragma GCC unroll 4
    for (Index k = 0; k < pixels; ++k) {
      const Index at = (first + k) * row.result_step + c;
      const auto origin = static_cast<std::int32_t>(places.origin + (first + k) * places.stride);
      hn::StoreU(best[k], d, results + at);
      if (HasPlaces)
        hn::StoreU(hn::Add(chosen[k], hn::Set(integers, origin)), integers, places.found + at);
    }
  });
}

void largest(const LaneRow& row, const LaneLoops::Places& places, float* results) {
  (places.found ? find_largest<true> : find_largest<false>)(row, places, results);
}

void correlate(const LaneRow& given, const float* factors, float* weights) {
  const LaneRow row = given;
  for_each_vector<pixels_at_once>(row, [&](Index first, Index c) HWY_ATTR {
    std::array<Vector, pixels_at_once> x;
#pragma GCC unroll 8
    for (Index k = 0; k < pixels_at_once; ++k)
      x[k] = hn::LoadU(d, factors + (first + k) * row.result_step + c);
    for (const LaneTap& tap : row.taps) {
      const float* const inputs = row.inputs + first * row.input_step + c + tap.input;
      std::array sums{hn::LoadU(d, weights + tap.weight + c), hn::Zero(d)};
#pragma GCC unroll 8
      for (Index k = 0; k < pixels_at_once; ++k)
        sums[k % 2] = hn::MulAdd(x[k], hn::LoadU(d, inputs + k * row.input_step), sums[k % 2]);
      hn::StoreU(hn::Add(sums[0], sums[1]), d, weights + tap.weight + c);
    }
  });
}

void divide(float* pixels, Index depth, Index count, const float* divisors, float scale) {
  for (Index k = 0; k < count; ++k, pixels += depth) {
    const Vector divisor = hn::Set(d, divisors[k] * scale);
    for (Index c = 0; c < depth; c += lanes)
      hn::StoreU(hn::Div(hn::LoadU(d, pixels + c), divisor), d, pixels + c);
  }
}

constexpr LaneLoops loops{sum, largest, route, correlate, divide};

}  // namespace

const LaneLoops* choose_lane_loops() { return &loops; }

}  // namespace headrace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace::cpu {

HWY_EXPORT(choose_lane_loops);

const LaneLoops& lane_loops() { return *HWY_DYNAMIC_DISPATCH(choose_lane_loops)(); }

}  // namespace headrace::cpu
#endif
