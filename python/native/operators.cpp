// Array's operators, and the element-wise functions.

#include "operators.hpp"

#include "errors.hpp"
#include "gil.hpp"
#include "indexing.hpp"
#include "operands.hpp"
#include "values.hpp"

namespace headrace::python {
namespace {

using F = Elementwise;

nb::object not_implemented() { return nb::borrow(Py_NotImplemented); }

bool compares(F function) {
  return function == F::equal || function == F::not_equal || function == F::less ||
         function == F::less_equal || function == F::greater || function == F::greater_equal;
}

PyObject* binary_operator(F function, nb::handle a, nb::handle b) {
  return result_or_exception([&] {
    if (!is_operand(a) || !is_operand(b)) return not_implemented();
    const Operands operands{std::array{a, b}, compares(function)};
    return to_python(elementwise(function, operands.all()));
  });
}

template <F function>
PyObject* unary(PyObject* self) {
  return result_or_exception([&] {
    return to_python(elementwise(function, std::array<Operand, 1>{*nb::inst_ptr<Tensor>(self)}));
  });
}

template <F function>
PyObject* binary(PyObject* a, PyObject* b) {
  return binary_operator(function, a, b);
}

/// As with NumPy's scalars, `[0] * x.sum()` repeats the list.
bool repeats_sequence(PyObject* sequence, PyObject* count) {
  return (PyList_Check(sequence) || PyTuple_Check(sequence)) && own_array(count) &&
         own_array(count)->is_scalar();
}

PyObject* multiply_or_repeat(PyObject* a, PyObject* b) {
  if (repeats_sequence(a, b) || repeats_sequence(b, a)) return not_implemented().release().ptr();
  return binary<F::multiply>(a, b);
}

template <F function>
PyObject* in_place(PyObject* self, PyObject* other) {
  // As for NumPy's scalars, the name gets a new value and other names keep the old.
  if (nb::inst_ptr<Tensor>(self)->is_scalar()) return binary_operator(function, self, other);
  return result_or_exception([&] {
    if (!is_operand(other)) return not_implemented();
    const Operands operands{std::array<nb::handle, 2>{self, other}, false, true};
    elementwise_in_place(function, *nb::inst_ptr<Tensor>(self), operands[1]);
    return nb::borrow(self);
  });
}

template <PyObject* (*operation)(PyObject*, PyObject*)>
PyObject* with_no_modulus(PyObject* a, PyObject* b, PyObject* modulus) {
  return modulus == Py_None ? operation(a, b) : not_implemented().release().ptr();
}

PyObject* compare(PyObject* self, PyObject* other, int which) {
  constexpr std::array functions{F::less,      F::less_equal, F::equal,
                                 F::not_equal, F::greater,    F::greater_equal};
  return binary_operator(functions.at(which), self, other);
}

PyObject* divide_with_remainder(PyObject* a, PyObject* b) {
  return result_or_exception([&]() -> nb::object {
    if (!is_operand(a) || !is_operand(b)) return not_implemented();
    const Operands operands{std::array<nb::handle, 2>{a, b}};
    return nb::make_tuple(floor_divide(operands[0], operands[1]),
                          remainder(operands[0], operands[1]));
  });
}

template <bool is_in_place>
PyObject* multiply_matrices(PyObject* a, PyObject* b) {
  return result_or_exception([&] {
    if (!is_operand(a) || !is_operand(b)) return not_implemented();
    Operands operands{std::array<nb::handle, 2>{a, b}};
    return result_in("matmul", is_in_place ? a : Py_None,
                     [&] { return matmul(operands.tensor(0), operands.tensor(1)); });
  });
}

PyObject* get_item(PyObject* self, PyObject* key) {
  return result_or_exception([&] {
    const Tensor& array = *nb::inst_ptr<Tensor>(self);
    return to_python(array.rank() == 0 ? indexed(as_array(array), key) : indexed(array, key));
  });
}

int set_item(PyObject* self, PyObject* key, PyObject* value) {
  const nb::object done = nb::steal(result_or_exception([&] {
    if (!value) raise(PyExc_ValueError, "an array's elements cannot be deleted");
    const Tensor& target = *nb::inst_ptr<Tensor>(self);
    const nb::object given = to_assigned(target, value);
    const Operands operands{std::array<nb::handle, 2>{self, given}, false, true};
    // The Array API has no scalars, and code for it masks one as it does any array.
    (own_array(key) || PyBool_Check(key) ? as_array(target) : target)
        .assign(to_keys(key), operands[1]);
    return nb::none();
  }));
  return done.is_valid() ? 0 : -1;
}

template <class Function>
PyType_Slot slot(int id, Function* function) {
  return {id, reinterpret_cast<void*>(function)};
}

/// With a `dtype`, NumPy casts the operands to it first. Outside a `mask`, `out` keeps its values.
nb::object call_function(F function, std::span<const nb::handle> objects, nb::handle out,
                         nb::handle dtype, nb::handle mask) {
  if (std::ranges::any_of(objects, overrides_numpy)) {
    nb::dict keywords;
    keywords["out"] = out;
    keywords["dtype"] = dtype;
    if (mask.ptr() != Py_True) keywords["where"] = mask;
    return call_package("_host", "call_function", name_of(function),
                        std::vector<nb::handle>(objects.begin(), objects.end()), keywords);
  }
  if (mask.ptr() != Py_True && !out.is_none()) {
    const nb::object result = call_function(function, objects, nb::none(), dtype, Py_True);
    const nb::object old = PyTuple_Check(out.ptr()) ? nb::object{out[0]} : nb::borrow(out);
    const Operands choices{std::array<nb::handle, 3>{mask, result, old}};
    return result_in(name_of(function), out, [&] { return elementwise(F::where, choices.all()); });
  }
  Operands operands{objects, compares(function)};
  return result_in(name_of(function), out, [&] {
    if (dtype.is_none()) return elementwise(function, operands.all());
    std::vector<Tensor> cast;
    cast.reserve(objects.size());
    for (std::size_t k = 0; k < objects.size(); ++k)
      cast.push_back(astype(operands.tensor(k), to_type(dtype)));
    return elementwise(function, std::vector<Operand>(cast.begin(), cast.end()));
  });
}

}  // namespace

const PyType_Slot* operator_slots() {
  static const std::array slots{slot(Py_nb_negative, unary<F::negative>),
                                slot(Py_nb_positive, unary<F::positive>),
                                slot(Py_nb_absolute, unary<F::abs>),
                                slot(Py_nb_invert, unary<F::bitwise_invert>),
                                slot(Py_nb_add, binary<F::add>),
                                slot(Py_nb_subtract, binary<F::subtract>),
                                slot(Py_nb_multiply, multiply_or_repeat),
                                slot(Py_nb_true_divide, binary<F::divide>),
                                slot(Py_nb_floor_divide, binary<F::floor_divide>),
                                slot(Py_nb_remainder, binary<F::remainder>),
                                slot(Py_nb_power, with_no_modulus<binary<F::pow>>),
                                slot(Py_nb_and, binary<F::bitwise_and>),
                                slot(Py_nb_or, binary<F::bitwise_or>),
                                slot(Py_nb_xor, binary<F::bitwise_xor>),
                                slot(Py_nb_lshift, binary<F::bitwise_left_shift>),
                                slot(Py_nb_rshift, binary<F::bitwise_right_shift>),
                                slot(Py_nb_divmod, divide_with_remainder),
                                slot(Py_nb_matrix_multiply, multiply_matrices<false>),
                                slot(Py_nb_inplace_add, in_place<F::add>),
                                slot(Py_nb_inplace_subtract, in_place<F::subtract>),
                                slot(Py_nb_inplace_multiply, in_place<F::multiply>),
                                slot(Py_nb_inplace_true_divide, in_place<F::divide>),
                                slot(Py_nb_inplace_floor_divide, in_place<F::floor_divide>),
                                slot(Py_nb_inplace_remainder, in_place<F::remainder>),
                                slot(Py_nb_inplace_power, with_no_modulus<in_place<F::pow>>),
                                slot(Py_nb_inplace_and, in_place<F::bitwise_and>),
                                slot(Py_nb_inplace_or, in_place<F::bitwise_or>),
                                slot(Py_nb_inplace_xor, in_place<F::bitwise_xor>),
                                slot(Py_nb_inplace_lshift, in_place<F::bitwise_left_shift>),
                                slot(Py_nb_inplace_rshift, in_place<F::bitwise_right_shift>),
                                slot(Py_nb_inplace_matrix_multiply, multiply_matrices<true>),
                                slot(Py_tp_richcompare, compare),
                                slot(Py_tp_hash, PyObject_HashNotImplemented),
                                slot(Py_mp_subscript, get_item),
                                slot(Py_mp_ass_subscript, set_item),
                                PyType_Slot{}};
  return slots.data();
}

void bind_elementwise(nb::module_& module) {
  for (int number = 0; number < static_cast<int>(F::where); ++number) {
    const auto function = static_cast<F>(number);
    const std::string name{name_of(function)};
    const std::string doc = fmt::format("{} of each element, as NumPy has it.", name);
    const std::string signature = fmt::format(
        "def {}({}, /, out: object = None, *, dtype: object = None, where: object = True) -> Array",
        name, function < F::add ? "x: object" : "x1: object, x2: object");
    if (function < F::add) {
      module.def(
          name.c_str(),
          [function](nb::handle x, nb::handle out, nb::handle dtype, nb::handle mask) {
            return call_function(function, std::array{x}, out, dtype, mask);
          },
          nb::arg(), "out"_a = nb::none(), nb::kw_only(), "dtype"_a = nb::none(), "where"_a = true,
          nb::sig(signature.c_str()), doc.c_str());
    } else {
      module.def(
          name.c_str(),
          [function](nb::handle a, nb::handle b, nb::handle out, nb::handle dtype,
                     nb::handle mask) {
            return call_function(function, std::array{a, b}, out, dtype, mask);
          },
          nb::arg(), nb::arg(), "out"_a = nb::none(), nb::kw_only(), "dtype"_a = nb::none(),
          "where"_a = true, nb::sig(signature.c_str()), doc.c_str());
    }
  }
  module.def("choose", [](nb::handle condition, nb::handle a, nb::handle b) {
    return elementwise(F::where, Operands{std::array{condition, a, b}}.all());
  });
  module.def(
      "clip",
      [](nb::handle x, nb::handle low, nb::handle high, nb::handle out) {
        const nb::object zero = nb::int_{0};
        Operands operands{std::array{x, low.is_none() ? nb::handle{zero} : low,
                                     high.is_none() ? nb::handle{zero} : high}};
        const auto bound = [&](nb::handle given, int k) {
          return given.is_none() ? std::nullopt : std::optional{operands[k]};
        };
        return result_in("clip", out,
                         [&] { return clip(operands.tensor(0), bound(low, 1), bound(high, 2)); });
      },
      nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg().none(),
      nb::sig("def clip(x: object, low: object, high: object, out: object, /) -> Array"));
}

}  // namespace headrace::python
