#pragma once

#include <array>
#include <memory_resource>
#include <vector>

namespace headrace::python {

template <std::size_t bytes>
struct InlineMemory {
  alignas(std::max_align_t) std::array<std::byte, bytes> room;
  std::pmr::monotonic_buffer_resource resource{room.data(), room.size()};
};

/// Its first `count` elements need no allocation.
template <class T, std::size_t count = 8>
class SmallVector : private InlineMemory<count * sizeof(T)>, public std::pmr::vector<T> {
 public:
  SmallVector() : std::pmr::vector<T>{&this->resource} { this->reserve(count); }
};

}  // namespace headrace::python
