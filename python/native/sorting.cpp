#include "nanobind.hpp"

namespace headrace::python {

void bind_sorting(nb::module_& /*module*/) {}

}  // namespace headrace::python
