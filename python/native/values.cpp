#include "values.hpp"

#include "gil.hpp"
#include "import.hpp"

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
  const nb::object wanted = nb::module_::import_(module).attr(type);
  // An abstract class decides this in Python.
  const int found = surviving_exit([&] { return PyObject_IsInstance(object.ptr(), wanted.ptr()); });
  if (found < 0) throw nb::python_error{};
  return found != 0;
}

Index to_index(nb::handle object) {
  const Index value = PyNumber_AsSsize_t(object.ptr(), PyExc_OverflowError);
  if (value == -1 && PyErr_Occurred()) throw nb::python_error{};
  return value;
}

Type type_named(nb::handle object) {
  const nb::object members = nb::type<Type>().attr("__members__");
  nb::object name = nb::str{object}.attr("removeprefix")("torch.");
  if (!nb::cast<bool>(members.attr("__contains__")(name))) {
    const nb::object dtype = nb::module_::import_("numpy").attr("dtype")(object);
    name = call_python(nb::module_::import_("builtins").attr("getattr"), dtype, "name");
  }
  const nb::object member = members.attr("get")(name);
  if (member.is_none())
    raise(PyExc_TypeError, "Headrace has no type like {}", nb::str{name}.c_str());
  return nb::cast<Type>(member);
}

}  // namespace

Number to_number(nb::handle object) {
  PyObject* const pointer = object.ptr();
  if (PyFloat_Check(pointer)) return PyFloat_AS_DOUBLE(pointer);
  if (PyBool_Check(pointer)) return pointer == Py_True;
  if (PyLong_Check(pointer)) return to_integer(checked(PyNumber_Index(pointer)));
  if (PyComplex_Check(pointer)) return nb::cast<std::complex<double>>(object);
  if (const Tensor* own = own_array(object); own && own->rank() == 0)
    return to_number(object.attr("item")());
  if (is_a(object, "numpy", "bool_")) return PyObject_IsTrue(pointer) == 1;
  if (is_a(object, "numbers", "Integral")) return to_integer(checked(PyNumber_Index(pointer)));
  if (is_a(object, "numbers", "Real")) return nb::cast<double>(nb::float_{object});
  if (is_a(object, "numbers", "Complex")) return nb::cast<std::complex<double>>(object);
  raise(PyExc_TypeError, "expected a number, or an array with __dlpack__, not {}",
        class_of(object));
}

Type to_type(nb::handle object) {
  if (Type type{}; nb::try_cast(object, type, false)) return type;
  // Only what never changes is remembered: a name, a class, or a library's own dtype.
  const std::string_view kind = Py_TYPE(object.ptr())->tp_name;
  if (!PyUnicode_CheckExact(object.ptr()) && !PyType_Check(object.ptr()) && kind != "torch.dtype" &&
      !kind.starts_with("numpy.dtypes."))
    return type_named(object);
  static const nb::handle known = nb::dict{}.release();
  if (PyObject* const found = PyDict_GetItem(known.ptr(), object.ptr()))
    return nb::cast<Type>(nb::handle{found});
  const Type type = type_named(object);
  known[object] = type;
  return type;
}

Type type_of_scalar(nb::handle scalar) {
  const nb::object dtype = scalar.attr("dtype");
  const auto kind = nb::cast<char>(dtype.attr("kind"));
  const Index bytes =
      std::min<Index>(nb::cast<Index>(dtype.attr("itemsize")), kind == 'c' ? 16 : 8);
  using enum Type;
  constexpr std::array<std::pair<char, Type>, 14> types{{{'b', boolean},
                                                         {'i', i8},
                                                         {'i', i16},
                                                         {'i', i32},
                                                         {'i', i64},
                                                         {'u', u8},
                                                         {'u', u16},
                                                         {'u', u32},
                                                         {'u', u64},
                                                         {'f', f16},
                                                         {'f', f32},
                                                         {'f', f64},
                                                         {'c', c32},
                                                         {'c', c64}}};
  for (const auto& [its_kind, type] : types) {
    if (its_kind == kind && size_of(type) == bytes) return type;
  }
  return to_type(dtype);
}

bool is_numpy_scalar(nb::handle object) {
  static nb::handle generic;  // not initialised here, as an import may let go of the GIL
  if (!generic) generic = nb::object{nb::module_::import_("numpy").attr("generic")}.release();
  return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(generic.ptr())) != 0;
}

TypedNumber to_typed_number(nb::handle scalar) {
  return {type_of_scalar(scalar), to_number(scalar)};
}

Constant to_constant(nb::handle object) {
  return std::visit([](auto number) { return Constant{number}; }, to_number(object));
}

Extents to_extents(nb::handle object) {
  if (own_array(object)) return to_extents(call_python(object.attr("tolist")));
  if (PyLong_Check(object.ptr()) || !PySequence_Check(object.ptr())) return {to_index(object)};
  if (PyTuple_Check(object.ptr()) && PyTuple_GET_SIZE(object.ptr()) <= max_rank) {
    std::array<Index, max_rank> values{};
    const auto count = static_cast<std::size_t>(PyTuple_GET_SIZE(object.ptr()));
    for (std::size_t k = 0; k < count; ++k) values[k] = to_index(PyTuple_GET_ITEM(object.ptr(), k));
    return Extents{std::span{values}.first(count)};
  }
  std::vector<Index> values;
  for (const nb::handle item : object) values.push_back(to_index(item));
  return Extents{values};
}

std::optional<Extents> folded_axes(const Tensor& x, nb::handle axes) {
  const std::optional<Extents> given = optional_axes(axes);
  const bool names_none =
      x.rank() == 0 && !PyTuple_Check(axes.ptr()) && (given == Extents{0} || given == Extents{-1});
  return names_none ? std::nullopt : given;
}

nb::tuple to_tuple(const Extents& extents) {
  return nb::tuple{nb::cast(std::vector<Index>(extents.begin(), extents.end()))};
}

Device to_device(nb::handle object) {
  if (nb::isinstance<Device>(object)) return nb::cast<Device>(object);
  if (object.is_none()) return runtime::current_device();
  // PyTorch's and JAX's devices print as their ids.
  return Device::open(nb::str{object}.c_str());
}

Queue borrow_stream(nb::handle stream, Device device) {
  const auto handle = nb::cast<std::uintptr_t>(call_package("_frameworks", "handle_of", stream));
  return runtime::queue_of_stream(device, std::bit_cast<void*>(handle), shared(nb::borrow(stream)));
}

}  // namespace headrace::python
