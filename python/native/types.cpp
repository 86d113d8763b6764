#include "values.hpp"

namespace headrace::python {
namespace {

nb::object numpy_dtype(Type type) {
  const bool is_unknown = type == Type::bf16 || type >= Type::e4m3;
  if (is_unknown) raise(PyExc_AttributeError, "NumPy has no type like {}", name_of(type));
  static std::array<nb::handle, static_cast<std::size_t>(Type::e4m3)> made;
  nb::handle& dtype = made.at(static_cast<std::size_t>(type));
  if (!dtype)
    dtype = nb::module_::import_("numpy").attr("dtype")(nb::cast(type).attr("name")).release();
  return nb::borrow(dtype);
}

const char* kind_letter(Type type) {
  if (type == Type::boolean) return "b";
  if (is_4_bit(type)) return "V";
  if (is_integer(type)) return is_signed_integer(type) ? "i" : "u";
  return is_complex(type) ? "c" : "f";
}

bool names_type(Type type, nb::handle other) {
  try {
    return !other.is_none() && to_type(other) == type;
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    return false;
  }
}

}  // namespace

void bind_types(nb::module_& module) {
  nb::enum_<Type>(module, "DType", "An element type. Each is also a name of the package.")
      .value("bool", Type::boolean)
      .value("int8", Type::i8)
      .value("int16", Type::i16)
      .value("int32", Type::i32)
      .value("int64", Type::i64)
      .value("uint8", Type::u8)
      .value("uint16", Type::u16)
      .value("uint32", Type::u32)
      .value("uint64", Type::u64)
      .value("float16", Type::f16)
      .value("bfloat16", Type::bf16)
      .value("float32", Type::f32)
      .value("float64", Type::f64)
      .value("complex64", Type::c32)
      .value("complex128", Type::c64)
      .value("float8_e4m3fn", Type::e4m3)
      .value("float8_e5m2", Type::e5m2)
      .value("tensorfloat32", Type::tf32)
      .value("int4x2", Type::i4x2)
      .value("uint4x2", Type::u4x2)
      .def("__eq__", names_type, nb::arg().none())
      .def_prop_ro(
          "itemsize", [](Type type) { return size_of(type); }, "Bytes in an element.")
      .def_prop_ro(
          "short_name", [](Type type) { return name_of(type); }, "As in messages and expressions.")
      .def_prop_ro("kind", kind_letter,
                   "NumPy's letter: b, i, u, f or c. For a 4-bit pair it is V.")
      .def_prop_ro("dtype", numpy_dtype, nb::sig("def dtype(self) -> numpy.dtype[typing.Any]"),
                   "NumPy's equivalent, through which NumPy takes a DType as a dtype.");
  module.def("to_dtype", to_type, nb::arg().none());
  module.def("dtype_of_scalar", type_of_scalar);
  module.def("real_type", [](Type type) { return real_type(type); });
  module.def("compute_type", [](Type type) { return compute_type(type); });
}

}  // namespace headrace::python
