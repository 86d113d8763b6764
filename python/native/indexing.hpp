#pragma once

#include "nanobind.hpp"

namespace headrace::python {

/// NumPy's basic indexing: integers, slices, None and one Ellipsis.
View indexed(const View& array, nb::handle key);

/// Of a contiguous array. One extent may be -1.
View reshaped(const View& array, Extents shape);

View permuted(const View& array, const Extents& axes);

}  // namespace headrace::python
