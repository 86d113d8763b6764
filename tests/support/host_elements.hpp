#pragma once

#include <cstddef>

#include "headrace/view.hpp"

namespace headrace::testing {

/// The first element of a view on the CPU.
template <class T>
T* elements_of(const View& view) {
  return reinterpret_cast<T*>(static_cast<std::byte*>(view.memory().handle) + view.byte_offset());
}

}  // namespace headrace::testing
