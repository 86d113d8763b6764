#pragma once

// Python's numbers, shapes and names of devices, as the library's.

#include "nanobind.hpp"

namespace headrace::python {

/// A bool, or an integer, real or complex number of Python's or of NumPy's.
using Number = std::variant<bool, std::int64_t, std::uint64_t, double, std::complex<double>>;
Number to_number(nb::handle object);
Constant to_constant(nb::handle object);

/// An integer or a sequence of them.
Extents to_extents(nb::handle object);
nb::tuple to_tuple(const Extents& extents);
using Tuple = nb::typed<nb::tuple, int, nb::ellipsis>;

/// A Device, its id, or None: that of the innermost `with queue`, or else the preferred one.
Device to_device(nb::handle object);

}  // namespace headrace::python
