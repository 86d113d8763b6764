#pragma once

#include "nanobind.hpp"

namespace headrace::python {

inline nb::object exception_class(const Error& error) {
  if (dynamic_cast<const LinAlgError*>(&error))
    return nb::module_::import_("numpy.linalg").attr("LinAlgError");
  if (dynamic_cast<const AxisError*>(&error))
    return nb::module_::import_("numpy.exceptions").attr("AxisError");
  return nb::borrow(error.kind() == Error::Kind::invalid_argument ? PyExc_ValueError
                    : error.kind() == Error::Kind::out_of_range   ? PyExc_IndexError
                    : error.kind() == Error::Kind::wrong_type     ? PyExc_TypeError
                    : error.kind() == Error::Kind::unsupported    ? PyExc_NotImplementedError
                    : error.kind() == Error::Kind::out_of_memory  ? PyExc_MemoryError
                                                                  : PyExc_RuntimeError);
}

/// Makes an Error Python's current exception.
inline void set_exception(const Error& error) {
  // A message may quote part of a character of the user's text.
  const nb::bytes text{error.what()};
  PyErr_SetObject(exception_class(error).ptr(), text.attr("decode")("utf-8", "replace").ptr());
}

/// For a function that Python calls without nanobind: the new reference, or null and an exception.
template <class Work>
PyObject* result_or_exception(const Work& work) noexcept {
  try {
    return work().release().ptr();
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const Error& error) {
    set_exception(error);
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_TypeError, error.what());
  }
  return nullptr;
}

}  // namespace headrace::python
