#include "errors.hpp"
#include "gil.hpp"

namespace headrace::python {
namespace {

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    set_exception(error);
  }
}

}  // namespace
}  // namespace headrace::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace headrace::python;
  // Default queues and idle memory are kept to the end on purpose.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  share_gil_with_runtime();
  module.def("version", &headrace::version);
  bind_types(module);
  bind_devices(module);
  bind_queues(module);
  bind_timer(module);
  bind_arrays(module);
  bind_array_functions(module);
  bind_sorting(module);
  bind_selection(module);
  bind_products(module);
  bind_band_solves(module);
  bind_linalg(module);
  bind_expressions(module);
  bind_level1(module);
  bind_level2(module);
  bind_fills(module);
  bind_windows(module);
  bind_torch(module);
}
