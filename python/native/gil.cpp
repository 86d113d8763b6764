#include "gil.hpp"

#include <map>

namespace headrace::python {
namespace {

int drop(void* object) {
  Py_DECREF(static_cast<PyObject*>(object));
  return 0;
}

}  // namespace

nb::object call_python_with(nb::handle function, nb::handle arguments, nb::handle keywords) {
  PyObject* const result = surviving_exit(
      [&] { return PyObject_Call(function.ptr(), arguments.ptr(), keywords.ptr()); });
  if (!result) throw nb::python_error{};
  return nb::steal(result);
}

nb::handle package_module(std::string_view name) {
  static auto& modules = *new std::map<std::string, nb::handle, std::less<>>;
  if (const auto known = modules.find(name); known != modules.end()) return known->second;
  const nb::handle module =
      nb::module_::import_(fmt::format("headrace.{}", name).c_str()).release();
  return modules.emplace(name, module).first->second;
}

std::shared_ptr<void> shared(nb::object object) {
  return {object.release().ptr(), [](void* owned) {
            if (!nb::is_alive()) return;
            // Waiting for the GIL could deadlock, since the runtime may hold a lock.
            PyGILState_Check() != 0 ? drop(owned) : Py_AddPendingCall(drop, owned);
          }};
}

void share_gil_with_runtime() {
  runtime::set_interpreter_lock(
      {.release = []() -> void* {
         return Py_IsInitialized() != 0 && PyGILState_Check() != 0 ? PyEval_SaveThread() : nullptr;
       },
       .acquire =
           [](void* released) {
             surviving_exit([&] { PyEval_RestoreThread(static_cast<PyThreadState*>(released)); });
           }});
}

}  // namespace headrace::python
