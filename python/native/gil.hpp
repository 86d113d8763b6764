#pragma once

// When the interpreter exits, it ends each daemon thread that next asks for the GIL, by unwinding
// its stack. Through C++ frames that would abort the process, so such a thread sleeps here instead.

#include <cxxabi.h>
#include <unistd.h>

#include "nanobind.hpp"

namespace headrace::python {

/// `work` is a call of Python's C API that may ask for the GIL.
template <class Work>
auto surviving_exit(const Work& work) {
  try {
    return work();
  } catch (const abi::__forced_unwind&) {
    for (;;) pause();
  }
}

/// Calls a function that may be written in Python, and so may let go of the GIL.
template <class... Arguments>
nb::object call_python(nb::handle function, const Arguments&... arguments) {
  const auto objects = std::array<nb::object, sizeof...(Arguments)>{nb::cast(arguments)...};
  std::array<PyObject*, sizeof...(Arguments)> pointers{};
  std::ranges::transform(objects, pointers.begin(), &nb::object::ptr);
  PyObject* const result = surviving_exit([&] {
    return PyObject_Vectorcall(function.ptr(), pointers.data(), pointers.size(), nullptr);
  });
  if (!result) throw nb::python_error{};
  return nb::steal(result);
}

/// The same, with a tuple and a dictionary.
nb::object call_python_with(nb::handle function, nb::handle arguments, nb::handle keywords);

/// A module of the package.
nb::handle package_module(std::string_view name);

template <class... Arguments>
nb::object call_package(std::string_view module, const char* function,
                        const Arguments&... arguments) {
  return call_python(nb::getattr(package_module(module), function), arguments...);
}

/// Keeps an object alive. Any thread may drop it, with or without the GIL.
std::shared_ptr<void> shared(nb::object object);

/// Lets the runtime release the GIL.
void share_gil_with_runtime();

}  // namespace headrace::python
