#include "values.hpp"

#include "lane.hpp"

namespace headrace::python {
namespace {

nb::object checked(PyObject* result) {
  if (!result) throw nb::python_error{};
  return nb::steal(result);
}

Number to_integer(nb::handle integer) {
  if (std::int64_t value = 0; nb::try_cast(integer, value)) return value;
  if (std::uint64_t value = 0; nb::try_cast(integer, value)) return value;
  raise(PyExc_OverflowError, "an integer has more than 64 bits");
}

bool is_a(nb::handle object, const char* module, const char* type) {
  return nb::isinstance(object, nb::module_::import_(module).attr(type));
}

Index to_index(nb::handle object) {
  const Index value = PyNumber_AsSsize_t(object.ptr(), PyExc_OverflowError);
  if (value == -1 && PyErr_Occurred()) throw nb::python_error{};
  return value;
}

}  // namespace

Number to_number(nb::handle object) {
  PyObject* const pointer = object.ptr();
  if (PyFloat_Check(pointer)) return PyFloat_AS_DOUBLE(pointer);
  if (PyBool_Check(pointer)) return pointer == Py_True;
  if (PyLong_Check(pointer)) return to_integer(checked(PyNumber_Index(pointer)));
  if (PyComplex_Check(pointer)) return nb::cast<std::complex<double>>(object);
  if (is_a(object, "numpy", "bool_")) return PyObject_IsTrue(pointer) == 1;
  if (is_a(object, "numbers", "Integral")) return to_integer(checked(PyNumber_Index(pointer)));
  if (is_a(object, "numbers", "Real")) return nb::cast<double>(nb::float_{object});
  if (is_a(object, "numbers", "Complex")) return nb::cast<std::complex<double>>(object);
  raise(PyExc_TypeError, "expected a number, or an array with __dlpack__, not {}",
        class_of(object));
}

Constant to_constant(nb::handle object) {
  return std::visit([](auto number) { return Constant{number}; }, to_number(object));
}

Extents to_extents(nb::handle object) {
  if (PyLong_Check(object.ptr()) || !PySequence_Check(object.ptr())) return {to_index(object)};
  std::vector<Index> values;
  for (const nb::handle item : object) values.push_back(to_index(item));
  return Extents{values};
}

nb::tuple to_tuple(const Extents& extents) {
  return nb::tuple{nb::cast(std::vector<Index>(extents.begin(), extents.end()))};
}

Device to_device(nb::handle object) {
  if (nb::isinstance<Device>(object)) return nb::cast<Device>(object);
  if (object.is_none())
    return entered_lanes().empty() ? Device::preferred() : entered_lanes().back()->device();
  // PyTorch's and JAX's devices print as their ids.
  return Device::open(nb::str{object}.c_str());
}

}  // namespace headrace::python
