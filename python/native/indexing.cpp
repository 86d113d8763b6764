#include "indexing.hpp"

#include "gil.hpp"
#include "import.hpp"
#include "values.hpp"

namespace headrace::python {
namespace {

/// With no `overflow`, one beyond 64 bits is held to that range.
Index to_place(nb::handle object, PyObject* overflow) {
  const Index index = PyNumber_AsSsize_t(object.ptr(), overflow);
  if (index == -1 && PyErr_Occurred()) throw nb::python_error{};
  return index;
}

Key to_key(nb::handle key) {
  if (PyLong_CheckExact(key.ptr())) return to_place(key, PyExc_IndexError);
  if (key.is_none()) return newaxis;
  if (key.is(nb::ellipsis{})) return ellipsis;
  if (PySlice_Check(key.ptr())) {
    const auto bound = [](PyObject* given) {
      return given == Py_None ? std::nullopt : std::optional{to_place(given, nullptr)};
    };
    const auto* const slice = reinterpret_cast<const PySliceObject*>(key.ptr());
    return Slice{bound(slice->start), bound(slice->stop),
                 std::max(bound(slice->step).value_or(1), -INT64_MAX)};
  }
  if (const Tensor* own = own_array(key); own && own->is_scalar() && is_integer(own->type()))
    return to_place(key, PyExc_IndexError);
  if (is_array(key)) return to_tensor(key);
  const bool is_bool =
      PyBool_Check(key.ptr()) || (is_numpy_scalar(key) && type_of_scalar(key) == Type::boolean);
  if (!is_bool && PyIndex_Check(key.ptr())) return to_place(key, PyExc_IndexError);
  if (is_bool || PyList_Check(key.ptr()) || PyTuple_Check(key.ptr()) || PyRange_Check(key.ptr()))
    return nb::cast<Tensor>(call_package("_creation", "as_indices", key));
  raise(PyExc_IndexError,
        "an index must be an integer, a slice, None, ..., or an array of integers or bools, not {}",
        class_of(key));
}

}  // namespace

std::vector<Key> to_keys(nb::handle key) {
  std::vector<Key> keys;
  if (!PyTuple_Check(key.ptr())) {
    keys.push_back(to_key(key));
    return keys;
  }
  keys.reserve(nb::len(key));
  for (const nb::handle item : nb::borrow<nb::tuple>(key)) keys.push_back(to_key(item));
  return keys;
}

nb::object to_assigned(const Tensor& target, nb::handle value) {
  if (!is_integer(target.type()) || !(PyList_Check(value.ptr()) || PyTuple_Check(value.ptr())))
    return nb::borrow(value);
  return call_package("_creation", "converted", value, target.device(), target.type());
}

Tensor indexed(const Tensor& x, nb::handle key) {
  const std::vector<Key> keys = to_keys(key);
  for (const Key& each : keys) {
    const Tensor* const indices = std::get_if<Tensor>(&each);
    if (indices && is_integer(indices->type()) && x.device().info().backend == Backend::cpu &&
        indices->device() != x.device())
      return headrace::to_device(x, indices->device())[keys];
  }
  return x[keys];
}

}  // namespace headrace::python
