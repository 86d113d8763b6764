#pragma once

#include "nanobind.hpp"

namespace headrace::python {

/// array[key], for NumPy's basic indices.
View indexed(const View& array, nb::handle key);

}  // namespace headrace::python
