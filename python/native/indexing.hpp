#pragma once

#include "nanobind.hpp"

namespace headrace::python {

/// The entries of what is between an array's brackets. An integer that NumPy would have as a scalar
/// is read at once, so that the result is a view.
std::vector<Key> to_keys(nb::handle key);

/// x[key]. An array on the CPU goes to the device of its integer indices.
Tensor indexed(const Tensor& x, nb::handle key);

/// A list takes the type of an array of integers, so that no element wraps or is rounded.
nb::object to_assigned(const Tensor& target, nb::handle value);

}  // namespace headrace::python
