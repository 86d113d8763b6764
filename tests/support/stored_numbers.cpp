#include "support/stored_numbers.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/property.hpp"

namespace headrace::testing {
namespace {

Bytes memory_of(Queue& queue, const View& view) {
  Bytes bytes(view.memory().bytes);
  queue.download({view.memory(), Type::u8, 0, {bytes.size()}, {1}}, bytes);
  return bytes;
}

template <class Visit>
void for_each_offset(const View& view, const Visit& visit) {
  for (Index n = 0; n < view.size(); ++n) {
    Index offset = 0;
    Index rest = n;
    for (int axis = view.rank() - 1; axis >= 0; rest /= view.shape()[axis--])
      offset += rest % view.shape()[axis] * view.strides()[axis];
    visit(view.byte_offset() + offset * size_of(view.type()));
  }
}

std::byte guard_at(Index offset) { return static_cast<std::byte>(offset * 7 % 251 + 1); }

}  // namespace

Bytes bytes_of(Queue& queue, const View& view) {
  const Bytes memory = memory_of(queue, view);
  Bytes elements;
  for_each_offset(view, [&](Index offset) {
    elements.insert(elements.end(), memory.begin() + offset,
                    memory.begin() + offset + size_of(view.type()));
  });
  return elements;
}

std::vector<long double> parts_of(Queue& queue, const View& view) {
  const Bytes elements = bytes_of(queue, view);
  std::vector<long double> parts(view.size() * parts_in(view.type()));
  for (Index k = 0; k < std::ssize(parts); ++k)
    parts[k] = value_of_part(view.type(), part_at(view.type(), elements.data(), k));
  return parts;
}

std::string Arrangement::text() const {
  return fmt::format("shape {}, order {}, steps {}, padding {}, shift {}", shape, order, steps,
                     padding, shift);
}

Arrangement any_placement(int least_rank, Index longest) {
  Arrangement placement;
  const Index rank = any_from(least_rank, 4);
  const Index long_axis = any_from(0, rank);
  const bool is_plain = any_bool();
  for (int axis = 0; axis < rank; ++axis) {
    placement.shape.push_back(any_from(any_from(0, 30) == 0 ? 0 : 1,
                                       axis == std::min(long_axis, rank - 1) ? longest : 6));
    placement.steps.push_back(is_plain ? 1 : any_of<Index>({1, 1, 1, -1, 2, -3}));
    placement.order.insert(placement.order.begin() + (any_bool() ? axis : any_from(0, axis)), axis);
  }
  placement.padding = any_of<Index>({0, 0, 1, 4, 5});
  placement.shift = any_of<Index>({0, 0, 1, 2, 7});
  return placement;
}

View place(Queue& queue, Type type, const Arrangement& placement) {
  const std::size_t rank = placement.shape.size();
  std::vector<Index> strides(rank);
  Index span = 1;
  Index first = 0;
  for (std::size_t k = rank; k-- > 0;) {
    const std::size_t axis = placement.order.empty() ? k : placement.order[k];
    const Index step = placement.steps.empty() ? 1 : placement.steps[axis];
    const Index extent = std::max<Index>(placement.shape[axis], 1);
    strides[axis] = span * step;
    if (step < 0) first -= (extent - 1) * strides[axis];
    span = span * std::abs(step) * extent + (k + 1 == rank ? placement.padding : 0);
  }
  constexpr Index guard = 64;
  const Index before = guard + placement.shift * size_of(real_type(type));
  Bytes bytes(before + span * size_of(type) + guard);
  for (Index k = 0; k < std::ssize(bytes); ++k) bytes[k] = guard_at(k);
  const View whole = queue.allocate(Type::u8, {bytes.size()});
  queue.upload(bytes, whole);
  return {whole.memory(), type, before + first * size_of(type),
          Extents{std::span<const Index>{placement.shape}},
          Extents{std::span<const Index>{strides}}};
}

Bytes written_by(Queue& queue, Type type, const Arrangement& placement,
                 const std::function<void(const View&)>& write) {
  const View view = place(queue, type, placement);
  write(view);
  Bytes memory = memory_of(queue, view);
  for_each_offset(view, [&](Index offset) {
    for (Index k = offset; k < offset + size_of(type); ++k) memory[k] = guard_at(k);
  });
  Index changed = 0;
  for (Index k = 0; k < std::ssize(memory); ++k) changed += memory[k] != guard_at(k) ? 1 : 0;
  EXPECT_EQ(changed, 0) << "bytes outside " << name_of(type) << " with " << placement.text();
  return bytes_of(queue, view);
}

}  // namespace headrace::testing
