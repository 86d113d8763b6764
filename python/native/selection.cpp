#include "nanobind.hpp"

namespace headrace::python {

void bind_selection(nb::module_& /*module*/) {}

}  // namespace headrace::python
