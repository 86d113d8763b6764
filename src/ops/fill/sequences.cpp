// arange and linspace.

#include <cmath>
#include <limits>

#include "core/extents.hpp"
#include "core/fail.hpp"
#include "headrace/constructors.hpp"
#include "ops/fill/numbers.hpp"
#include "ops/fill/target.hpp"
#include "ops/operands.hpp"
#include "problems/backend.hpp"

namespace headrace {

using namespace detail;
using ops::to_string;
using ops::Whole;

namespace {

using Complex = std::complex<double>;

/// Values that are computed as reals: scale * (start + i * step), and then `last`.
struct Line {
  Complex start;
  Complex step;
  Complex last;
  double scale = 1;
};

/// On a device with no double a real is two floats: the nearest one, and in the upper word the
/// remainder.
u64 line_bits(double real, bool in_f64) {
  if (in_f64) return ops::real_bits(real, true);
  return ops::real_bits(real, false) | ops::real_bits(real - static_cast<float>(real), false) << 32;
}

/// 2 if the distance between the ends could overflow. Scaling by it changes no rounding.
double scale_for(const Queue& queue, Complex start, Complex stop) {
  const double largest =
      ops::largest_of(queue.device().supports(Type::f64) ? Type::f64 : Type::f32);
  const Complex distance = stop - start;
  return std::max(std::abs(distance.real()), std::abs(distance.imag())) > largest / 2 ? 2 : 1;
}

void fill_line(std::string_view operation, Queue& queue, const View& out, const Line& line) {
  const Type type = out.type();
  const bool in_f64 = queue.device().supports(Type::f64);
  if (!is_floating(type) && size_of(type) >= 4)
    ops::require_supported(operation, queue.device(), Type::f64);
  SequenceFill fill{ops::numbered_units(out, 0), parts_of(type), false, in_f64, {}};
  const auto bits_of = [&](double end) {
    const std::optional<u64> bits = ops::part_bits(type, is_floating(type) ? end : std::floor(end));
    if (!bits) reject(operation, "the values reach {}, which does not fit {}", end, name_of(type));
    return *bits;
  };
  for (int part = 0; part < fill.parts; ++part) {
    const auto of = [&](Complex number) { return part == 0 ? number.real() : number.imag(); };
    bits_of(of(line.start) * line.scale);
    fill.terms.start[part] = line_bits(of(line.start), in_f64);
    fill.terms.step[part] = out.size() > 1 ? line_bits(of(line.step), in_f64) : 0;
    fill.terms.last[part] = bits_of(of(line.last));
  }
  fill.terms.scale = ops::real_bits(line.scale, in_f64);
  fill.terms.last_index = out.size() - 1;
  queue.impl().run(fill);
}

/// The arguments of arange.
class Range {
 public:
  Range(Type type, const Constant& start, const Constant& stop, const Constant& step) {
    ops::require_whole_elements("arange", type);
    start_ = finite("start", start);
    stop_ = finite("stop", stop);
    step_ = finite("step", step);
    if (step_ == 0) reject("arange", "step = 0");
    const auto first = ops::to_whole(start);
    const auto stride = ops::to_whole(step);
    const auto end = ops::to_whole(stop);
    if (first && stride) whole_ = {*first, *stride};
    if (!is_floating(type) && !(first && stride)) {
      reject("arange", "start = {} and step = {}, but {} needs whole numbers", to_string(start),
             to_string(step), name_of(type));
    }
    constexpr Index most = std::numeric_limits<Index>::max();
    Whole count = Whole{most} + 1;
    if (first && stride && end) {
      count = (*end - *first + *stride - (*stride > 0 ? 1 : -1)) / *stride;
    } else if (const double steps = std::ceil(real_steps()); steps < 0x1p63) {
      count = static_cast<Index>(std::max(steps, 0.0));
    }
    if (count > most) {
      reject("arange", "start = {}, stop = {} and step = {} overflow a 64-bit size",
             to_string(start), to_string(stop), to_string(step));
    }
    count_ = static_cast<Index>(std::max<Whole>(count, 0));
  }

  Index count() const { return count_; }

  void fill(Queue& queue, const View& out) const {
    if (count_ == 0) return;
    if (is_floating(out.type())) {
      const double scale = scale_for(queue, start_, stop_);
      const double last =
          (static_cast<double>(count_ - 1) * (step_ / scale) + start_ / scale) * scale;
      return fill_line("arange", queue, out, {start_ / scale, step_ / scale, last, scale});
    }
    const auto [first, stride] = whole_;
    for (const Whole end : {first, first + (count_ - 1) * stride}) {
      if (!ops::range_of(out.type()).has(end))
        reject("arange", "the values reach {}, which does not fit {}", end, name_of(out.type()));
    }
    SequenceFill fill{ops::numbered_units(out, 0), 1, true, false, {}};
    fill.terms.start[0] = static_cast<u64>(first);
    fill.terms.step[0] = static_cast<u64>(stride);
    fill.terms.last_index = count_ - 1;
    fill.terms.last[0] = static_cast<u64>(first + (count_ - 1) * stride);
    queue.impl().run(fill);
  }

 private:
  static double finite(std::string_view name, const Constant& number) {
    const Complex value = ops::to_complex(number);
    if (value.imag() != 0 || !std::isfinite(value.real()))
      reject("arange", "{} = {} is not a finite real", name, to_string(number));
    return value.real();
  }

  /// Above 0 if the range has its start, even where the quotient underflows.
  double real_steps() const {
    if (start_ == stop_ || (start_ < stop_) != (step_ > 0)) return 0;
    const double distance = stop_ - start_;
    return std::max(std::isfinite(distance) ? distance / step_ : stop_ / step_ - start_ / step_,
                    0.5);
  }

  double start_;
  double stop_;
  double step_;
  std::pair<Whole, Whole> whole_;  // start and step, if they are
  Index count_;
};

void require_line_end(std::string_view name, const Constant& end, Type type) {
  const Complex value = ops::to_complex(end);
  if (value.imag() != 0 && !is_complex(type))
    reject("linspace", "{} = {} does not fit {}", name, to_string(end), name_of(type));
  if (!std::isfinite(value.real()) || !std::isfinite(value.imag())) {
    reject("linspace", "{} = {} is not finite, and the ends differ", name, to_string(end));
  }
  if (!is_floating(type) && std::abs(value.real()) >= 0x1p53) {
    reject("linspace", "{} = {}, but integers are spaced only below 2^53; use arange", name,
           to_string(end));
  }
}

}  // namespace

Index arange_size(Type type, const Constant& start, const Constant& stop, const Constant& step) {
  return Range{type, start, stop, step}.count();
}

View arange(Queue& queue, Type type, const Constant& start, const Constant& stop,
            const Constant& step) {
  ops::require_supported("arange", queue.device(), type);
  const Range range{type, start, stop, step};
  View out = queue.allocate(type, {range.count()});
  range.fill(queue, out);
  return out;
}

void arange(Queue& queue, const View& out, const Constant& start, const Constant& stop,
            const Constant& step) {
  ops::require_output("arange", "out", queue, out);
  const Range range{out.type(), start, stop, step};
  if (out.size() != range.count()) {
    reject("arange", "out has shape {}, but start = {}, stop = {} and step = {} give {} values",
           detail::to_string(out.shape()), to_string(start), to_string(stop), to_string(step),
           range.count());
  }
  range.fill(queue, out);
}

View linspace(Queue& queue, Type type, const Constant& start, const Constant& stop, Index count,
              Endpoint endpoint) {
  ops::require_supported("linspace", queue.device(), type);
  if (count < 0) reject("linspace", "count = {} is negative", count);
  View out = queue.allocate(type, {count});
  linspace(queue, out, start, stop, endpoint);
  return out;
}

void linspace(Queue& queue, const View& out, const Constant& start, const Constant& stop,
              Endpoint endpoint) {
  ops::require_output("linspace", "out", queue, out);
  ops::require_whole_elements("linspace", out.type());
  const Complex from = ops::to_complex(start);
  const Complex to = ops::to_complex(stop);
  if (from == to && is_floating(out.type())) {
    ops::chunk_of("linspace", out.type(), start);
    return full(queue, out, start);
  }
  require_line_end("start", start, out.type());
  require_line_end("stop", stop, out.type());
  const Index count = out.size();
  if (count == 0) return;
  const bool reaches_stop = endpoint == Endpoint::included && count > 1;
  const double scale = scale_for(queue, from, to);
  const Complex step =
      (to / scale - from / scale) / static_cast<double>(reaches_stop ? count - 1 : count);
  const Complex last =
      reaches_stop ? to : (static_cast<double>(count - 1) * step + from / scale) * scale;
  fill_line("linspace", queue, out, {from / scale, step, last, scale});
}

}  // namespace headrace
