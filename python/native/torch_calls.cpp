// Runs a function of Arrays as an operator of PyTorch's.

#include <headrace/framework.hpp>

#include "gil.hpp"
#include "operands.hpp"
#include "torch_storages.hpp"
#include "values.hpp"

namespace headrace::python {
namespace {

/// A new list or tuple of what `change` makes of each item.
template <class Change>
nb::object with_each(nb::handle sequence, const Change& change) {
  const Py_ssize_t count = PySequence_Fast_GET_SIZE(sequence.ptr());
  const bool is_list = PyList_Check(sequence.ptr());
  nb::object changed = nb::steal(is_list ? PyList_New(count) : PyTuple_New(count));
  if (!changed.is_valid()) throw nb::python_error{};
  for (Py_ssize_t k = 0; k < count; ++k) {
    PySequence_Fast_ITEMS(changed.ptr())[k] =
        change(PySequence_Fast_GET_ITEM(sequence.ptr(), k)).release().ptr();
  }
  return changed;
}

bool is_list_or_tuple(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr());
}

/// Turns one call's tensors into Arrays.
class TorchArguments {
 public:
  explicit TorchArguments(nb::handle arguments) : arguments_{arguments} {}

  nb::object operator()(nb::handle given) const {
    if (is_list_or_tuple(given))
      return with_each(given, [&](nb::handle item) { return array_of(item, false); });
    return array_of(given, true);
  }

 private:
  nb::object array_of(nb::handle given, bool may_be_on_cpu) const {
    if (!is_torch_tensor(given)) return nb::borrow(given);
    std::optional<Tensor> x = elements_of(given);
    // As on PyTorch's other devices, a scalar may be on the CPU.
    if (!x && may_be_on_cpu && nb::cast<int>(given.attr("ndim")) == 0 &&
        nb::cast<bool>(given.attr("is_cpu")))
      return constant_of(given);
    if (!x || x->device() != device_.value_or(x->device())) {
      raise(PyExc_RuntimeError,
            "Expected all tensors to be on the same device, but one is on {} and another is not",
            nb::str(nb::object{given.attr("device")}).c_str());
    }
    device_ = x->device();
    // Products are given a conjugate view as it is.
    const bool is_conjugate =
        is_complex(x->type()) && nb::cast<bool>(call_python(given.attr("is_conj")));
    return to_python(is_conjugate ? conj(*x) : *std::move(x));
  }

  /// It keeps its type, if the device has that.
  nb::object constant_of(nb::handle scalar) const {
    for (const nb::handle other : arguments_) {
      if (device_ || !is_torch_tensor(other)) continue;
      if (const std::optional<Tensor> x = elements_of(other)) device_ = x->device();
    }
    nb::object number = call_python(scalar.attr("item"));
    const Type type = to_type(scalar.attr("dtype"));
    if (!device_ || !device_->supports(type)) return number;
    return to_python(full({}, Operand{to_number(number), std::nullopt}, {type, device_}));
  }

  nb::handle arguments_;
  mutable std::optional<Device> device_;
};

/// Each Array gets a storage of its own.
nb::object to_torch(nb::handle result, bool keeps_order) {
  if (is_list_or_tuple(result))
    return with_each(result, [&](nb::handle each) { return to_torch(each, keeps_order); });
  const Tensor* const x = own_array(result);
  if (!x) return nb::borrow(result);
  if (!keeps_order && !x->is_contiguous()) return torch_tensor_of(copy(*x));
  const bool is_own = fills_storage(*x) && !shares_storage(*x);
  return torch_tensor_of(is_own ? *x : astype_in_order(*x, x->type()));
}

nb::object call_on_arrays(nb::handle function, const nb::tuple& arguments, const nb::dict& keywords,
                          bool keeps_order) {
  Composite composite;
  nb::object result;
  {
    const TorchArguments convert{arguments};
    const nb::dict options;
    for (const auto [name, value] : keywords) options[name] = convert(value);
    result =
        to_torch(call_python_with(function, with_each(arguments, convert), options), keeps_order);
  }
  composite.finish();
  return result;
}

/// Writes the function's result to its first argument. `write` does so if the two are not alike.
void call_in_place(nb::handle write, nb::handle function, const nb::args& arguments,
                   const nb::kwargs& keywords) {
  const nb::object result = call_python_with(function, arguments, keywords);
  const Tensor* const target = own_array(arguments[0]);
  const Tensor* const value = own_array(result);
  if (target && value && target->type() == value->type() && target->shape() == value->shape())
    return target->assign(*value);
  call_python(write, nb::object{arguments[0]}, result);
}

/// Whether the first is an Array of f32 or f64, and promotion would change none of them.
bool need_no_promotion(const nb::tuple& operands) {
  const Tensor* const first = operands.empty() ? nullptr : own_array(operands[0]);
  if (!first || (first->type() != Type::f32 && first->type() != Type::f64)) return false;
  for (const nb::handle operand : operands) {
    const Tensor* const x = own_array(operand);
    if (x ? x->type() != first->type() : PyComplex_Check(operand.ptr())) return false;
  }
  return true;
}

/// A function that gives a constant. While it lives, the exception in flight is set aside.
struct QuietConstant {
  nb::object value;
  nb::error_scope set_aside = {};
};

}  // namespace

void bind_torch(nb::module_& module) {
  module.def("connect_to_torch", connect_to_torch);
  module.def("number_for_torch", number_for_torch);
  module.def(
      "call_on_arrays", call_on_arrays,
      nb::sig("def call_on_arrays(function: object, arguments: tuple[object, ...], keywords: "
              "dict[str, typing.Any], keeps_order: builtins.bool, /) -> typing.Any"));
  module.def("elements_of", [](nb::handle tensor) {
    std::optional<Tensor> x = is_torch_tensor(tensor) ? elements_of(tensor) : std::nullopt;
    if (!x) raise(PyExc_TypeError, "it is not a tensor of PyTorch's on the device headrace");
    return *std::move(x);
  });
  module.def("torch_tensor_of", [](const Tensor& x) {
    if (x.size() > 0 && !fills_storage(x))
      raise(PyExc_ValueError, "only all of a writable array can be shared: copy it first");
    return torch_tensor_of(x);
  });
  module.def(
      "cast",
      [](nb::handle x, Type type) {
        const Tensor* const own = own_array(x);
        return own && own->type() != type ? to_python(astype_in_order(*own, type)) : nb::borrow(x);
      },
      nb::arg().none(), nb::arg(), nb::sig("def cast(x: object, dtype: DType, /) -> typing.Any"));
  module.def("evaluate_only", [](const std::vector<std::optional<Tensor>>& given) {
    std::vector<Tensor> arrays;
    for (const std::optional<Tensor>& x : given) {
      if (x) arrays.push_back(*x);
    }
    evaluate_only(arrays);
  });
  nb::class_<QuietConstant>(module, "QuietConstant").def("__call__", [](const QuietConstant& self) {
    return self.value;
  });
  module.def("quiet_constant", [](nb::object value, nb::handle /*owner*/) {
    return new QuietConstant{std::move(value)};
  });
  module.def("need_no_promotion", need_no_promotion,
             nb::sig("def need_no_promotion(operands: tuple[object, ...], /) -> builtins.bool"));
  module.def("call_in_place", call_in_place,
             nb::sig("def call_in_place(write: object, function: object, /, *arguments: object, "
                     "**keywords: object) -> None"));
  module.def("storage_as", storage_as);
  module.def("memory_use", [](Device device) {
    const runtime::MemoryUse use = runtime::memory_use(device);
    return std::pair{use.bytes, use.peak_bytes};
  });
  module.def("reset_peak_memory", runtime::reset_peak_memory);
}

}  // namespace headrace::python
