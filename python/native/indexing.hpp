#pragma once

#include "nanobind.hpp"

namespace headrace::python {

/// The entries of what is between an array's brackets.
std::vector<Key> to_keys(nb::handle key);

}  // namespace headrace::python
