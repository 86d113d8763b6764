#pragma once

#include "nanobind.hpp"

namespace headrace::python {

/// New and contiguous.
View copy_of(const View& array, Type type, Device device);

/// The array itself, if it has that type and device.
View brought_to(const View& array, Type type, Device device);

/// Shares an array on the CPU. A real type that NumPy lacks becomes float32.
nb::object to_numpy(const View& array);

}  // namespace headrace::python
