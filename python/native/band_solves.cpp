#include "nanobind.hpp"

namespace headrace::python {

void bind_band_solves(nb::module_& /*module*/) {}

}  // namespace headrace::python
