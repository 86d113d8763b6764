// A row of an image is one line of numbers, whether it has one channel or all. Rows are buffered in
// f32 with their padding, and deinterleaved by the stride, so that each tap reads adjacent numbers.

#include <array>
#include <bit>
#include <tuple>
#include <utility>

#include "cpu/fused/simd/loops.hpp"
#include "cpu/fused/simd/moves.hpp"
#include "cpu/parallel.hpp"
#include "cpu/window/sweeps.hpp"
#include "cpu/window/taps.hpp"
#include "cpu/window/window.hpp"

namespace headrace::cpu {
namespace {

using namespace detail;

/// An average of more taps would lose digits in one running sum.
constexpr Index max_taps = 128;
constexpr Index max_buffered_rows = 32;
constexpr Index max_buffer_floats = Index{1} << 21;

/// About how many inputs a task takes from a row, and how many outputs it has.
constexpr Index line_inputs = 16 << 10;
constexpr Index task_outputs = 256 << 10;

/// The numbers in a column of a line, or 0 if rows are not dense.
Index depth_of(const Windowing& p) {
  if (p.x.column == 1 && p.y.column == 1) return 1;
  const auto is_interleaved = [&](const Images& images) {
    return images.channel == 1 && images.column == p.groups;
  };
  return is_interleaved(p.x) && is_interleaved(p.y) ? p.groups : 0;
}

/// A task has a span of the columns and a band of the rows of one plane. Sizes are in floats.
struct Layout {
  Layout(const Windowing& p, Index column_depth)
      : depth{column_depth},
        span{std::clamp<Index>(line_inputs / depth / p.across.stride, 1, p.across.outputs)},
        band{std::max<Index>(16, task_outputs / (span * depth))},
        reach{(span_of(p.across) - 1) / p.across.stride},
        phases{std::min(p.across.stride, span_of(p.across))},
        line{round_up((span + reach) * depth, 16) + tap_block},
        slots{static_cast<Index>(std::bit_ceil<std::uint64_t>(span_of(p.down)))},
        buffer{(slots * phases + 3) * line},
        table_pitch{round_up(p.groups, 16) + tap_block} {}

  Index depth;
  Index span;
  Index band;
  Index reach;   // the columns of a phase past those of the outputs
  Index phases;  // a buffered row has a line for each remainder of a column by the stride
  Index line;
  Index slots;   // for buffered rows
  Index buffer;  // of a thread: its slots, a line of divisors, and two temporary lines
  Index table_pitch;
};

template <class Stored>
class LineSweeper {
 public:
  LineSweeper(const Windowing& problem, const Layout& layout)
      : p{problem}, layout_{layout}, fold_{tap_loop_for(p.fold, layout.depth)} {}

  void run(QueueImpl& queue) {
    const double bytes =
        static_cast<double>(p.images * p.groups) * sizeof(Stored) *
        static_cast<double>(p.down.inputs * p.across.inputs + p.down.outputs * p.across.outputs);
    const Index spans = divide_up(p.across.outputs, layout_.span);
    const Index bands = divide_up(p.down.outputs, layout_.band);
    const Index planes = p.groups / layout_.depth;
    const Index tasks = p.images * planes * bands * spans;
    const int threads = static_cast<int>(std::min<Index>(threads_for(bytes), tasks));
    const Index weighted_taps =
        p.fold == WindowFold::weighted_sum ? p.down.taps * p.across.taps : 0;
    const Index table_floats = (1 + weighted_taps) * layout_.table_pitch;
    table_ = static_cast<float*>(queue.scratch((table_floats + threads * layout_.buffer) * 4));
    make_table(weighted_taps);
    // The spare room is computed on too, and leftovers there could be slow subnormals.
    std::fill_n(table_ + table_floats, threads * layout_.buffer, 0.F);
    parallel_for(threads, tasks, run_of_tasks(threads, tasks, bytes), [&](Index k, int thread) {
      const Index column = k % spans * layout_.span;
      const Index row = k / spans % bands * layout_.band;
      sweep({.image = k / spans / bands / planes,
             .plane = k / spans / bands % planes,
             .rows = {row, std::min(row + layout_.band, p.down.outputs)},
             .columns = {column, std::min(column + layout_.span, p.across.outputs)},
             .buffer = table_ + table_floats + thread * layout_.buffer});
    });
  }

 private:
  struct Task {
    Index image;
    Index plane;
    Range rows;  // these and the columns are the output's
    Range columns;
    float* buffer;
  };

  /// A row with the start of each channel's fold, and then one with its weight for each tap.
  void make_table(Index taps) const {
    for (Index k = 0; k < layout_.table_pitch; ++k) {
      const Index c = k % p.groups;
      table_[k] =
          p.bias.handle ? widen(*element_of<Stored>(p.bias, 0, c, 0, 0)) : identity_of(p.fold);
      for (Index tap = 0; tap < taps; ++tap) {
        table_[(1 + tap) * layout_.table_pitch + k] =
            widen(*element_of<Stored>(p.weights, c, 0, tap / p.across.taps, tap % p.across.taps));
      }
    }
  }

  float* last_line(const Task& task, Index from_end) const {
    return task.buffer + layout_.buffer - from_end * layout_.line;
  }

  /// Loads `count` columns of the input's row h, from column w and `stride` apart.
  void load_columns(const Task& task, Index h, Index w, Index stride, Index count,
                    float* to) const {
    const Index depth = layout_.depth;
    const Range met =
        h >= 0 && h < p.down.inputs ? inside(w, stride, count, p.across.inputs) : Range{0, 0};
    std::fill(to, to + met.first * depth, identity_of(p.fold));
    std::fill(to + met.end * depth, to + count * depth, identity_of(p.fold));
    if (met.size() == 0) return;
    const Stored* from = element_of<Stored>(p.x, task.image, task.plane, h, w + met.first * stride);
    to += met.first * depth;
    if (stride == 1) return widen_(to, from, nullptr, nullptr, met.size() * depth);
    for (Index j = 0; j < met.size(); ++j, to += depth, from += stride * depth) {
      depth == 1 ? static_cast<void>(*to = widen(*from))
                 : widen_(to, from, nullptr, nullptr, depth);
    }
  }

  void load_row(const Task& task, Index h, float* to) const {
    const Index stride = p.across.stride;
    const Index w = task.columns.first * stride - p.across.padding;
    const Index count = task.columns.size() + layout_.reach;
    if (layout_.depth == 1 && stride == 2 && layout_.phases == 2) {
      float* const pairs = last_line(task, 2);
      load_columns(task, h, w, 1, 2 * count, pairs);
      return unzip_(to, to + layout_.line, pairs, count);
    }
    for (Index phase = 0; phase < layout_.phases; ++phase)
      load_columns(task, h, w + phase, stride, count, to + phase * layout_.line);
  }

  void sweep(const Task& task) const {
    const auto& [down, across] = std::tie(p.down, p.across);
    const Index depth = layout_.depth;
    float* const divisors = last_line(task, 3);
    float* const outputs = last_line(task, 2);
    for (Index j = 0; p.fold == WindowFold::average && j < task.columns.size(); ++j) {
      const Index divisor = divisor_along(across, task.columns.first + j, p.counts_padding);
      std::fill_n(divisors + j * depth, depth, static_cast<float>(divisor));
    }
    std::array<Index, max_taps> places;
    for (Index tap = 0; tap < across.taps; ++tap) {
      const Index w = tap * across.dilation;
      places[tap] = w % across.stride * layout_.line + w / across.stride * depth;
    }
    const float* const starts = table_ + task.plane;
    const Index weight_pitch = p.fold == WindowFold::weighted_sum ? layout_.table_pitch : 0;
    std::array<Index, max_buffered_rows> buffered;
    buffered.fill(INT64_MIN);
    std::array<Tap, max_taps> taps;
    for (Index row = task.rows.first; row < task.rows.end; ++row) {
      std::size_t count = 0;
      for (Index tap_row = 0; tap_row < down.taps; ++tap_row) {
        const Index h = row * down.stride + tap_row * down.dilation - down.padding;
        if (p.fold != WindowFold::weighted_sum && (h < 0 || h >= down.inputs)) continue;
        const Index slot = h & (layout_.slots - 1);
        float* const lines = task.buffer + slot * layout_.phases * layout_.line;
        if (std::exchange(buffered[slot], h) != h) load_row(task, h, lines);
        for (Index tap = 0; tap < across.taps; ++tap) {
          taps[count++] = {lines + places[tap],
                           starts + (1 + tap_row * across.taps + tap) * weight_pitch};
        }
      }
      fold_(outputs, task.columns.size() * depth,
            {std::span{taps}.first(count), starts, depth, divisors,
             static_cast<float>(divisor_along(down, row, p.counts_padding))});
      narrow_(element_of<Stored>(p.y, task.image, task.plane, row, task.columns.first), outputs,
              nullptr, nullptr, task.columns.size() * depth);
    }
  }

  const Windowing& p;
  const Layout& layout_;
  TapLoop fold_;
  fused::Loop widen_ = fused::loop_for({ir::Op::convert, Type::f32, type_of<Stored>});
  fused::Loop narrow_ = fused::loop_for({ir::Op::convert, type_of<Stored>, Type::f32});
  decltype(fused::Moves::unzip) unzip_ = fused::moves_for(sizeof(float)).unzip;
  float* table_ = nullptr;
};

}  // namespace

bool try_windowing_by_lines(QueueImpl& queue, const Windowing& p) {
  if (p.pass != WindowPass::forward || p.type == Type::f64 || p.indices.handle) return false;
  const Index depth = depth_of(p);
  if (p.group_inputs != 1 || p.group_outputs != 1 || depth == 0 || depth > max_buffer_floats ||
      span_of(p.down) > max_buffered_rows || span_of(p.across) > max_taps ||
      p.down.taps * p.across.taps > max_taps) {
    return false;
  }
  const Layout layout{p, depth};
  if (layout.buffer > max_buffer_floats) return false;
  switch (p.type) {
    case Type::f16: LineSweeper<Float16>{p, layout}.run(queue); break;
    case Type::bf16: LineSweeper<BFloat16>{p, layout}.run(queue); break;
    default: LineSweeper<float>{p, layout}.run(queue);
  }
  return true;
}

}  // namespace headrace::cpu
