#include "nanobind.hpp"

namespace headrace::python {

void bind_linalg(nb::module_& /*module*/) {}

}  // namespace headrace::python
