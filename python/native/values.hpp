#pragma once

// Python's numbers, shapes and names of devices, as the library's.

#include "nanobind.hpp"

namespace headrace::python {

/// A bool, or an integer, real or complex number of Python's or of NumPy's.
using Number = std::variant<bool, std::int64_t, std::uint64_t, double, std::complex<double>>;
Number to_number(nb::handle object);
Constant to_constant(nb::handle object);

/// A DType, or what NumPy or PyTorch has for the same type.
Type to_type(nb::handle object);

inline std::optional<Type> optional_type(nb::handle dtype) {
  return dtype.is_none() ? std::nullopt : std::optional{to_type(dtype)};
}

/// Of a scalar of NumPy's. A long double is taken as a float64.
Type type_of_scalar(nb::handle scalar);

bool is_numpy_scalar(nb::handle object);

/// A scalar of NumPy's, which keeps its type.
TypedNumber to_typed_number(nb::handle scalar);

/// An integer or a sequence of them.
Extents to_extents(nb::handle object);
inline std::optional<Extents> optional_axes(nb::handle axes) {
  return axes.is_none() ? std::nullopt : std::optional{to_extents(axes)};
}

/// The same, for a fold of x. NumPy lets the integers 0 and -1 stand for the axis that a scalar
/// lacks.
std::optional<Extents> folded_axes(const Tensor& x, nb::handle axes);

nb::tuple to_tuple(const Extents& extents);
using Tuple = nb::typed<nb::tuple, int, nb::ellipsis>;

/// A Device, its id, or None: that of the innermost `with queue`, or else the preferred one.
Device to_device(nb::handle object);

/// A stream of PyTorch's or CuPy's, or its handle.
Queue borrow_stream(nb::handle stream, Device device);

}  // namespace headrace::python
