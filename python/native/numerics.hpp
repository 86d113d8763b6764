#pragma once

#include "nanobind.hpp"

namespace headrace::python {

void bind_numerics(nb::module_& module);

}  // namespace headrace::python
