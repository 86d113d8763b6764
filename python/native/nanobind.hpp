#pragma once

#include <fmt/format.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/complex.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <bit>
#include <headrace/headrace.hpp>

namespace headrace::python {

namespace nb = nanobind;
using namespace nb::literals;

template <class... Args>
[[noreturn]] void raise(PyObject* type, fmt::format_string<Args...> message, Args&&... args) {
  PyErr_SetString(type, fmt::format(message, std::forward<Args>(args)...).c_str());
  throw nb::python_error{};
}

inline std::string class_of(nb::handle object) { return nb::inst_name(object).c_str(); }

void bind_types(nb::module_& module);
void bind_devices(nb::module_& module);
void bind_queues(nb::module_& module);
void bind_timer(nb::module_& module);
void bind_arrays(nb::module_& module);
void bind_elementwise(nb::module_& module);
void bind_statistics(nb::module_& module, nb::class_<Tensor>& type);
void bind_array_functions(nb::module_& module);
void bind_sorting(nb::module_& module);
void bind_selection(nb::module_& module);
void bind_products(nb::module_& module);
void bind_band_solves(nb::module_& module);
void bind_linalg(nb::module_& module);
void bind_expressions(nb::module_& module);
void bind_level1(nb::module_& module);
void bind_level2(nb::module_& module);
void bind_fills(nb::module_& module);
void bind_windows(nb::module_& module);
void bind_torch(nb::module_& module);

}  // namespace headrace::python

/// A View that goes to Python becomes an Array.
template <>
struct nanobind::detail::type_caster<headrace::View> {
  static constexpr auto Name = const_name<headrace::Tensor>();

  static handle from_cpp(headrace::View view, rv_policy /*policy*/, cleanup_list* cleanup) {
    return make_caster<headrace::Tensor>::from_cpp(headrace::Tensor{std::move(view)},
                                                   rv_policy::move, cleanup);
  }
};
