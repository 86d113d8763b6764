// The indices and gradients of any pooling or convolution, with any strides, a plane at a time.

#include <cmath>

#include "cpu/parallel.hpp"
#include "cpu/window/sweeps.hpp"
#include "cpu/window/window.hpp"

namespace headrace::cpu {
namespace {

using namespace detail;

template <class Stored>
class Planes {
 public:
  explicit Planes(const Windowing& problem) : p{problem} {}

  void run(QueueImpl& queue) const {
    const Index outputs = p.images * p.channels() * p.down.outputs * p.across.outputs;
    const int threads = threads_for(static_cast<double>(outputs * p.group_inputs) * 16);
    const Index channels = p.groups * p.group_inputs;
    if (p.pass == WindowPass::forward) {
      parallel_for(threads, p.images * channels,
                   [&](Index k) { pool_with_indices(k / channels, k % channels); });
    } else if (p.pass == WindowPass::input_gradient) {
      const Index plane = p.down.inputs * p.across.inputs;
      auto* const sums = static_cast<Real*>(queue.scratch(threads * plane * sizeof(Real)));
      parallel_for(threads, p.images * channels, 1, [&](Index k, int thread) {
        input_gradient(k / channels, k % channels, sums + thread * plane);
      });
    } else {
      parallel_for(threads, p.channels() * p.group_inputs,
                   [&](Index k) { weight_gradient(k / p.group_inputs, k % p.group_inputs); });
    }
  }

 private:
  using Real = Wide<Stored>;

  static Real at(const Images& images, Index n, Index c, Index h, Index w) {
    return widen(*element_of<Stored>(images, n, c, h, w));
  }

  /// Calls visit(i, j, h, w) for each tap of an output that meets the image.
  template <class Visit>
  void for_each_tap(Index row, Index column, const Visit& visit) const {
    const Index top = row * p.down.stride - p.down.padding;
    const Index left = column * p.across.stride - p.across.padding;
    const Range down = inside(top, p.down.dilation, p.down.taps, p.down.inputs);
    const Range across = inside(left, p.across.dilation, p.across.taps, p.across.inputs);
    for (Index i = down.first; i < down.end; ++i) {
      for (Index j = across.first; j < across.end; ++j)
        visit(i, j, top + i * p.down.dilation, left + j * p.across.dilation);
    }
  }

  /// The place is -1 if the window misses the image.
  std::pair<Real, Index> largest(const Images& x, Index n, Index c, Index row, Index column) const {
    std::pair<Real, Index> best{-INFINITY, -1};
    for_each_tap(row, column, [&](Index, Index, Index h, Index w) {
      const Real value = at(x, n, c, h, w);
      if (best.second < 0 || value > best.first || std::isnan(value))
        best = {value, h * p.across.inputs + w};
    });
    return best;
  }

  static Index first_tap(const Sweep& sweep, Index output) {
    return output * sweep.stride - sweep.padding + past_padding(sweep, output);
  }

  void pool_with_indices(Index n, Index c) const {
    for (Index row = 0; row < p.down.outputs; ++row) {
      for (Index column = 0; column < p.across.outputs; ++column) {
        const auto [value, place] = largest(p.x, n, c, row, column);
        *element_of<Stored>(p.y, n, c, row, column) = round_to<Stored>(value);
        *element_of<Index>(p.indices, n, c, row, column) =
            place >= 0 ? place
                       : first_tap(p.down, row) * p.across.inputs + first_tap(p.across, column);
      }
    }
  }

  void input_gradient(Index n, Index c, Real* sums) const {
    const Index width = p.across.inputs;
    std::fill_n(sums, p.down.inputs * width, p.bias.handle ? at(p.bias, 0, c, 0, 0) : 0);
    for (Index k = 0; k < p.group_outputs; ++k) {
      const Index filter = c / p.group_inputs * p.group_outputs + k;
      for (Index row = 0; row < p.down.outputs; ++row) {
        for (Index column = 0; column < p.across.outputs; ++column) {
          Real gradient = at(p.y, n, filter, row, column);
          if (p.fold == WindowFold::max) {
            const Index place = largest(p.forward_x, n, c, row, column).second;
            if (place >= 0) sums[place] += gradient;
            continue;
          }
          if (p.fold == WindowFold::average) {
            gradient /= static_cast<Real>(divisor_along(p.down, row, p.counts_padding) *
                                          divisor_along(p.across, column, p.counts_padding));
          }
          for_each_tap(row, column, [&](Index i, Index j, Index h, Index w) {
            sums[h * width + w] +=
                gradient * (p.weights.handle ? at(p.weights, filter, c % p.group_inputs, i, j) : 1);
          });
        }
      }
    }
    for (Index h = 0; h < p.down.inputs; ++h) {
      for (Index w = 0; w < width; ++w)
        *element_of<Stored>(p.x, n, c, h, w) = round_to<Stored>(sums[h * width + w]);
    }
  }

  void weight_gradient(Index filter, Index member) const {
    const Index c = filter / p.group_outputs * p.group_inputs + member;
    for (Index tap = 0; tap < p.down.taps * p.across.taps; ++tap) {
      const Index top = tap / p.across.taps * p.down.dilation - p.down.padding;
      const Index left = tap % p.across.taps * p.across.dilation - p.across.padding;
      const Range rows = inside(top, p.down.stride, p.down.outputs, p.down.inputs);
      const Range columns = inside(left, p.across.stride, p.across.outputs, p.across.inputs);
      double sum = 0;
      for (Index n = 0; n < p.images; ++n) {
        for (Index row = rows.first; row < rows.end; ++row) {
          for (Index column = columns.first; column < columns.end; ++column) {
            sum += at(p.y, n, filter, row, column) *
                   at(p.x, n, c, top + row * p.down.stride, left + column * p.across.stride);
          }
        }
      }
      *element_of<Stored>(p.weights, filter, member, tap / p.across.taps, tap % p.across.taps) =
          round_to<Stored>(static_cast<Real>(sum));
    }
  }

  const Windowing& p;
};

}  // namespace

void run_windowing_by_planes(QueueImpl& queue, const Windowing& p) {
  switch (p.type) {
    case Type::f16: return Planes<Float16>{p}.run(queue);
    case Type::bf16: return Planes<BFloat16>{p}.run(queue);
    case Type::f64: return Planes<double>{p}.run(queue);
    default: return Planes<float>{p}.run(queue);
  }
}

}  // namespace headrace::cpu
