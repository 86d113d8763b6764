#pragma once

// DLPack's capsules, to and from views.

#include <nanobind/ndarray.h>

#include "nanobind.hpp"

namespace headrace::python {

/// A pair of 4-bit integers goes as a byte.
nb::dlpack::dtype dlpack_type(Type type);
Type type_from(nb::dlpack::dtype dtype);

std::pair<int, int> dlpack_device(Device device);

/// Its memory runs from the lowest element to the highest.
View view_of_pointer(Memory memory, void* first, Type type, const Extents& shape,
                     const Extents& strides);

/// Consumes the capsule.
View view_of_capsule(Device device, nb::handle capsule, bool is_immutable);

/// The arguments of __dlpack__.
struct Request {
  std::optional<std::intptr_t> stream;  // as DLPack numbers it
  nb::handle max_version;
  std::optional<std::pair<int, int>> device;
  std::optional<bool> copy;
};

/// What __dlpack__ returns.
nb::object to_capsule(const View& array, const Request& request);

/// Shares an array on the CPU. A real type that NumPy lacks becomes float32.
nb::object to_numpy(const Tensor& array);

}  // namespace headrace::python
