// The forward pass of any pooling or convolution, with any strides.

#include <algorithm>
#include <array>
#include <cmath>

#include "core/index_math.hpp"
#include "cpu/parallel.hpp"
#include "cpu/window/sweeps.hpp"
#include "cpu/window/window.hpp"

namespace headrace::cpu {
namespace {

using namespace detail;

/// Outputs that are neighbours in memory are folded together, so that inner loops run along them.
constexpr Index run_length = 256;

/// `count` outputs from (n, c, h, w), along the channels or along a row.
struct Run {
  Index n, c, h, w;
  Index count;
  bool along_channels;

  Index channel(Index k) const { return along_channels ? c + k : c; }
  Index column(Index k) const { return along_channels ? w : w + k; }
};

template <class Stored>
void fold_tap(WindowFold fold, const Stored* x, Index x_step, const Stored* weights,
              Index weight_step, Index count, Wide<Stored>* results) {
  if (fold == WindowFold::max) {
    for (Index k = 0; k < count; ++k) {
      const Wide<Stored> value = widen(x[k * x_step]);
      results[k] = value > results[k] || std::isnan(value) ? value : results[k];
    }
  } else if (fold == WindowFold::average) {
    for (Index k = 0; k < count; ++k) results[k] += widen(x[k * x_step]);
  } else {
    for (Index k = 0; k < count; ++k) {
      results[k] += widen(x[k * x_step]) * widen(weights[k * weight_step]);
    }
  }
}

/// Folds the taps of one row of the window, for one of the group's channels.
template <class Stored>
void fold_row(const Windowing& p, const Run& run, Index member, Index tap_row,
              Wide<Stored>* results) {
  const Index h = run.h * p.down.stride + tap_row * p.down.dilation - p.down.padding;
  const Index c = run.c / p.group_outputs * p.group_inputs + member;
  const Index step = run.along_channels ? 0 : p.across.stride;
  const Index x_step = run.along_channels ? p.x.channel : step * p.x.column;
  for (Index tap = 0; tap < p.across.taps; ++tap) {
    const Index w = run.w * p.across.stride + tap * p.across.dilation - p.across.padding;
    Range met = run.along_channels ? Range{0, w >= 0 && w < p.across.inputs ? run.count : 0}
                                   : inside(w, step, run.count, p.across.inputs);
    if (h < 0 || h >= p.down.inputs) met = {0, 0};
    const Stored* const weights = p.fold == WindowFold::weighted_sum
                                      ? element_of<Stored>(p.weights, run.c, member, tap_row, tap)
                                      : nullptr;
    const Index weight_step = run.along_channels ? p.weights.image : 0;
    if (met.size() > 0) {
      fold_tap(p.fold, element_of<Stored>(p.x, run.n, c, h, w + met.first * step), x_step, weights,
               weight_step, met.size(), results + met.first);
    }
    if (!weights) continue;
    // A convolution's padding is zeros, which make NaN of a weight that is not finite.
    const Stored zero{};
    for (const Range padded : {Range{0, met.first}, Range{met.end, run.count}})
      fold_tap(p.fold, &zero, 0, weights, weight_step, padded.size(), results + padded.first);
  }
}

template <class Stored>
void compute_run(const Windowing& p, const Run& run) {
  std::array<Wide<Stored>, run_length> results;
  std::array<Wide<Stored>, run_length> row_sums;
  for (Index k = 0; k < run.count; ++k) {
    results[k] = p.bias.handle != nullptr
                     ? widen(*element_of<Stored>(p.bias, 0, run.channel(k), 0, 0))
                     : identity_of(p.fold);
  }
  const Range rows = p.fold == WindowFold::weighted_sum
                         ? Range{0, p.down.taps}
                         : inside(run.h * p.down.stride - p.down.padding, p.down.dilation,
                                  p.down.taps, p.down.inputs);
  for (Index member = 0; member < p.group_inputs; ++member) {
    for (Index tap_row = rows.first; tap_row < rows.end; ++tap_row) {
      if (p.fold != WindowFold::average) {
        fold_row<Stored>(p, run, member, tap_row, results.data());
        continue;
      }
      // The window may be a whole image, whose sum would lose digits if it were one long chain.
      clear(row_sums.data(), run.count);
      fold_row<Stored>(p, run, member, tap_row, row_sums.data());
      for (Index k = 0; k < run.count; ++k) results[k] += row_sums[k];
    }
  }
  for (Index k = 0; k < run.count; ++k) {
    if (p.fold == WindowFold::average) {
      results[k] /=
          static_cast<Wide<Stored>>(divisor_along(p.down, run.h, p.counts_padding)) *
          static_cast<Wide<Stored>>(divisor_along(p.across, run.column(k), p.counts_padding));
    }
    *element_of<Stored>(p.y, run.n, run.channel(k), run.h, run.column(k)) =
        round_to<Stored>(results[k]);
  }
}

template <class Stored>
void compute_runs(const Windowing& p) {
  const bool along_channels = p.groups > 1 && p.group_inputs == 1 && p.group_outputs == 1 &&
                              std::abs(p.x.channel) < std::abs(p.x.column);
  const Index length = along_channels ? p.channels() : p.across.outputs;
  const Index runs = divide_up(length, run_length);
  const Index lines = p.down.outputs * (along_channels ? p.across.outputs : p.channels());
  const Index count = p.images * lines * runs;
  const double bytes = static_cast<double>(p.images * lines * length) *
                       static_cast<double>(p.down.taps * p.across.taps * p.group_inputs) *
                       sizeof(Stored);
  const int threads = threads_for(bytes);
  parallel_for(threads, count, run_of_tasks(threads, count, bytes), [&](Index task, int) {
    const Index first = task % runs * run_length;
    const Index line = task / runs % lines;
    compute_run<Stored>(p, {.n = task / runs / lines,
                            .c = along_channels ? first : line / p.down.outputs,
                            .h = along_channels ? line / p.across.outputs : line % p.down.outputs,
                            .w = along_channels ? line % p.across.outputs : first,
                            .count = std::min(run_length, length - first),
                            .along_channels = along_channels});
  });
}

}  // namespace

void fold_windows_directly(const Windowing& windowing) {
  switch (windowing.type) {
    case Type::f16: return compute_runs<Float16>(windowing);
    case Type::bf16: return compute_runs<BFloat16>(windowing);
    case Type::f64: return compute_runs<double>(windowing);
    default: return compute_runs<float>(windowing);
  }
}

}  // namespace headrace::cpu
