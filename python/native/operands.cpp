#include "operands.hpp"

#include "values.hpp"

namespace headrace::python {
namespace {

bool is_python_number(nb::handle object) {
  PyObject* const pointer = object.ptr();
  return PyLong_Check(pointer) || PyFloat_Check(pointer) || PyComplex_Check(pointer);
}

bool is_cpu(Device device) { return device.info().backend == Backend::cpu; }

bool is_huge(nb::handle object) {
  std::int64_t with_sign = 0;
  std::uint64_t without = 0;
  return PyLong_Check(object.ptr()) && !nb::try_cast(object, with_sign) &&
         !nb::try_cast(object, without);
}

}  // namespace

bool is_operand(nb::handle object) {
  return own_array(object) || is_python_number(object) || is_numpy_scalar(object) ||
         is_array(object) || PyList_Check(object.ptr()) || PyTuple_Check(object.ptr()) ||
         PyRange_Check(object.ptr());
}

bool overrides_numpy(nb::handle object) {
  return !is_operand(object) && nb::hasattr(object, "__array_ufunc__");
}

Operands::Operands(std::span<const nb::handle> objects, bool compares, bool first_stays)
    : count_{objects.size()} {
  unsigned left = 0;
  bool has_two_devices = false;
  for (std::size_t k = 0; k < count_; ++k) {
    if (const Tensor* own = own_array(objects[k])) {
      operands_[k] = *own;
      has_two_devices = has_two_devices || device_.value_or(own->device()) != own->device();
      if (!device_ || (has_two_devices && !first_stays && is_cpu(*device_)))
        device_ = own->device();
      compares = compares || is_floating(own->type());
    } else if (PyFloat_CheckExact(objects[k].ptr())) {
      operands_[k] = PyFloat_AS_DOUBLE(objects[k].ptr());
    } else {
      left |= 1U << k;
    }
  }
  // Arrays come first, since they may show the device.
  for (std::size_t k = 0; k < count_ && left != 0; ++k) {
    if ((left >> k & 1) == 0 || !is_array(objects[k])) continue;
    const Tensor& lent = made_[k].emplace(to_tensor(objects[k]));
    if (!device_ || (!first_stays && is_cpu(*device_))) {
      has_two_devices = has_two_devices || device_.value_or(lent.device()) != lent.device();
      device_ = lent.device();
    }
  }
  for (std::size_t k = 0; k < count_ && has_two_devices; ++k) {
    if (const Tensor* own = operands_[k].tensor(); own && device_ && is_cpu(own->device()))
      operands_[k] = made_[k].emplace(headrace::to_device(*own, *device_));
  }
  for (std::size_t k = 0; k < count_ && left != 0; ++k) {
    const nb::handle object = objects[k];
    std::optional<Tensor>& made = made_[k];
    if ((left >> k & 1) == 0) continue;
    if (is_numpy_scalar(object)) {
      operands_[k] = {to_number(object), type_of_scalar(object)};
    } else if (is_python_number(object)) {
      operands_[k] = {compares && is_huge(object) ? Number{nb::cast<double>(nb::float_{object})}
                                                  : to_number(object),
                      std::nullopt};
    } else {
      if (!made) made = to_tensor(object, device_);
      if (device_ && is_cpu(made->device())) made = headrace::to_device(*made, *device_);
      operands_[k] = *made;
    }
  }
}

const Tensor& Operands::tensor(std::size_t k) {
  if (const Tensor* given = operands_[k].tensor()) return *given;
  return made_[k].emplace(full({}, operands_[k], {.device = device_}));
}

nb::object to_python(Tensor tensor) {
  static const nb::handle type = nb::type<Tensor>();
  nb::object array = nb::inst_alloc(type);
  new (nb::inst_ptr<Tensor>(array)) Tensor{std::move(tensor)};
  nb::inst_mark_ready(array);
  return array;
}

nb::object result_in(std::string_view operation, nb::handle out,
                     const std::function<Tensor()>& compute) {
  if (out.is_none()) return to_python(compute());
  const nb::object given =
      nb::isinstance<nb::tuple>(out) && nb::len(out) == 1 ? out[0] : nb::borrow(out);
  if (!is_array(given))
    raise(PyExc_TypeError, "{}: out must be an array, not {}", operation, class_of(given));
  store_result(operation, to_tensor(given), compute);
  return given;
}

}  // namespace headrace::python
