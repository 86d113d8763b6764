#pragma once

#include <span>
#include <vector>

#include "headrace/queue.hpp"
#include "headrace/view.hpp"

namespace headrace {

/// A view that allocates its own contiguous memory. Copies share the elements.
template <Element T>
class Array : public View {
 public:
  /// The elements start uninitialised.
  Array(Queue& queue, const Extents& shape) : View{queue.allocate(type_of<T>, shape)} {}

  /// A one-dimensional copy of host values.
  static Array from(Queue& queue, const std::vector<T>& values) {
    Array array{queue, {values.size()}};
    array.upload(queue, values);
    return array;
  }

  void upload(Queue& queue, std::span<const T> values) {
    queue.upload(std::as_bytes(values), *this);
  }

  std::vector<T> download(Queue& queue) const {
    std::vector<T> values(static_cast<std::size_t>(size()));
    queue.download(*this, std::as_writable_bytes(std::span{values}));
    return values;
  }
};

}  // namespace headrace
