// What named arrays hold before a call, and whether they hold the right values after it.

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "families/arrays.hpp"
#include "headrace/random.hpp"

namespace headrace::cli {
namespace {

using reference::Real;
using reference::Wide;

/// An array's memory repeats this many bytes, so the host knows all of it from a short copy.
/// 4099 is prime, so that few rows of a matrix are alike.
constexpr Index pattern_bytes = 64 * 4099;

/// Reals and the parts of complex numbers are in [0, 1), and integers from 0 to 127.
View filled_view(Context& context, std::size_t place, const NamedArray& array, Index offset) {
  const Index start = offset * size_of(array.type);
  const Index repeats = (start + array.bytes()) / pattern_bytes + 1;
  const Memory memory = context.buffer(place, repeats * pattern_bytes);
  const View pattern{memory, array.type, 0, {pattern_bytes / size_of(array.type)}, {1}};
  Generator generator{0, {.stream = place}};
  if (array.type == Type::boolean) {
    generator.bernoulli(context.queue, pattern);
  } else if (is_integer(array.type)) {
    generator.integers(context.queue, pattern, {0, 128});
  } else {
    generator.uniform(context.queue, pattern);
  }
  static const Map repeat{"copies = pattern"};
  const View all{memory, Type::u32, 0, {repeats, pattern_bytes / 4}, {pattern_bytes / 4, 1}};
  if (repeats > 1) {
    repeat(context.queue, {{"pattern", all.slice(0, 1)}, {"copies", all.slice(1, repeats - 1)}});
  }
  return {memory, array.type, start, Extents{array.shape}, Extents{array.strides()}};
}

/// `count` elements from this byte of the view's memory.
std::vector<Wide> download_elements(Queue& queue, const View& view, Index byte, Index count) {
  std::vector<std::byte> bytes(count * size_of(view.type()));
  queue.download({view.memory(), view.type(), byte, {count}, {1}}, bytes);
  std::vector<Wide> elements(count);
  for (Index k = 0; k < count; ++k)
    elements[k] = reference::element_at(view.type(), bytes.data(), k);
  return elements;
}

reference::Operand operand_of(Queue& queue, const NamedArray& array, const View& view) {
  const Index offset = view.byte_offset() / size_of(array.type);
  const Index period = std::min(pattern_bytes / size_of(array.type), offset + view.size());
  const auto pattern =
      std::make_shared<std::vector<Wide>>(download_elements(queue, view, 0, period));
  const auto element = [=](Index position) { return (*pattern)[(offset + position) % period]; };
  return {array.name, array.type, element, array.shape, array.strides()};
}

reference::Operand operand_of(const NamedNumber& number) {
  reference::Operand operand{.name = number.name, .is_weak = true};
  std::visit(
      [&]<class T>(const T& value) {
        if constexpr (Element<T>) {
          operand.type = type_of<T>;
          operand.element = [wide = Wide(value)](Index) { return wide; };
        }
      },
      number.value);
  return operand;
}

double tolerance_of(const std::vector<NamedArray>& arrays, Type output, Index terms) {
  const bool all_double = std::ranges::none_of(arrays, [](const NamedArray& array) {
    return size_of(real_type(array.type)) < (is_floating(array.type) ? 8 : 4);
  });
  // Such a type is rounded once more, after the arithmetic.
  const Real last_place = compute_type(output) != output ? reference::spacing_at(1, output) : 0;
  return static_cast<double>(last_place) +
         (all_double ? DBL_EPSILON : FLT_EPSILON) * (64 + std::sqrt(terms) / 4);
}

}  // namespace

std::vector<Shape> spread_over(const Shape& shape, Index count, Index terms) {
  // The reference takes about a tenth of a second over this many terms.
  constexpr Index term_budget = 1 << 22;
  const Index affordable = std::max<Index>(term_budget / std::max<Index>(terms, 1), 4);
  const Index size = reference::count_of(shape);
  std::vector<Shape> indices(std::min({size, std::max<Index>(count, 2), affordable}));
  const Real step = static_cast<Real>(size - 1) / std::max<Index>(std::ssize(indices) - 1, 1);
  for (Index k = 0; k < std::ssize(indices); ++k) {
    indices[k] = reference::index_of(std::llround(k * step), shape);
  }
  return indices;
}

std::vector<Shape> spread_on_lines(Shape shape, std::size_t axis, Index count) {
  const Index length = std::exchange(shape[axis], 1);
  const std::vector<Shape> starts = spread_over(shape, count / 32, length);
  std::vector<Shape> indices;
  for (const Shape& start : starts) {
    for (const Shape& place : spread_over({length}, count / std::ssize(starts))) {
      indices.emplace_back(start)[axis] = place[0];
    }
  }
  return indices;
}

Workload ArrayCase::prepare(Context& context) const {
  const auto views = std::make_shared<std::vector<View>>();
  std::vector<reference::Operand> operands;
  for (const NamedArray& array : arrays_) {
    views->push_back(filled_view(context, views->size(), array, offset_));
    if (context.options.verify != 0)
      operands.push_back(operand_of(context.queue, array, views->back()));
  }
  for (const NamedNumber& number : numbers_) operands.push_back(operand_of(number));
  const Index count = context.options.verify_sample > 0 ? context.options.verify_sample : 1024;
  return {[this, views, bound = std::function<void(Queue&)>{}](Queue& queue) mutable {
            if (!bound) bound = bind(*views);
            bound(queue);
          },
          [=, this, &context] { return check(context.queue, *views, operands, count); }};
}

// Gives the element that is nearest to being wrong.
Check ArrayCase::check(Queue& queue, const std::vector<View>& views,
                       const std::vector<reference::Operand>& operands, Index count) const {
  Check worst;
  for (std::size_t output = 0; output < views.size(); ++output) {
    if (!arrays_[output].is_written) continue;
    const View& view = views[output];
    const auto [terms, indices, values] = expected(operands, output, count);
    const double tolerance = tolerance_of(arrays_, view.type(), terms);
    if (worst.error == 0) worst.tolerance = tolerance;
    for (std::size_t k = 0; k < indices.size(); ++k) {
      const Index position = std::inner_product(indices[k].begin(), indices[k].end(),
                                                view.strides().begin(), Index{0});
      const Index byte = view.byte_offset() + position * size_of(view.type());
      const Wide found = download_elements(queue, view, byte, 1)[0];
      const double error = error_of(view.type(), found, values[k], tolerance);
      if (error / tolerance > worst.error / worst.tolerance) worst = {error, tolerance};
    }
  }
  return worst;
}

}  // namespace headrace::cli
