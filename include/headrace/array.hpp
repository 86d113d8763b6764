#pragma once

#include <span>
#include <vector>

#include "headrace/queue.hpp"
#include "headrace/view.hpp"

namespace headrace {

namespace detail {
HEADRACE_API View as_array(const View& elements, Type type);
}

/// A view that allocates its own contiguous memory. Copies share the elements.
template <Element T>
class Array : public View {
 public:
  /// The elements start uninitialised.
  Array(Queue& queue, const Extents& shape) : View{queue.allocate(type_of<T>, shape)} {}

  /// The same elements, as from `Array<float>{zeros(queue, Type::f32, {n})}`. They must have type
  /// T, and be contiguous.
  explicit Array(const View& elements) : View{detail::as_array(elements, type_of<T>)} {}

  /// A one-dimensional copy of host values.
  static Array from(Queue& queue, const std::vector<T>& values) {
    Array array{queue, {values.size()}};
    if constexpr (std::same_as<T, bool>) {
      const std::vector<std::uint8_t> bytes(values.begin(), values.end());
      queue.upload(std::as_bytes(std::span{bytes}), array);
    } else {
      array.upload(queue, values);
    }
    return array;
  }

  void upload(Queue& queue, std::span<const T> values) {
    queue.upload(std::as_bytes(values), *this);
  }

  std::vector<T> download(Queue& queue) const {
    // A vector of bool holds bits.
    constexpr bool is_bool = std::same_as<T, bool>;
    std::vector<std::conditional_t<is_bool, std::uint8_t, T>> values(
        static_cast<std::size_t>(size()));
    queue.download(*this, std::as_writable_bytes(std::span{values}));
    if constexpr (is_bool) {
      return {values.begin(), values.end()};
    } else {
      return values;
    }
  }
};

}  // namespace headrace
