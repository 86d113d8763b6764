// The class Array.

#include <cstring>

#include "dlpack.hpp"
#include "gil.hpp"
#include "operands.hpp"
#include "operators.hpp"
#include "values.hpp"

namespace headrace::python {
namespace {

nb::object export_array(const Tensor& self, std::optional<std::intptr_t> stream,
                        nb::handle max_version, const std::optional<std::pair<int, int>>& wanted,
                        std::optional<bool> copy) {
  return to_capsule(self.view(), {stream, max_version, wanted, copy});
}

nb::object as_numpy(const Tensor& self, nb::handle dtype, std::optional<bool> copy) {
  if (copy == false && self.device().info().backend != Backend::cpu)
    raise(PyExc_ValueError, "the array is on {}, so NumPy needs a copy", self.device().info().id);
  return nb::module_::import_("numpy").attr("asarray")(to_numpy(self), dtype, "copy"_a = copy);
}

Tensor to_device_on(const Tensor& self, nb::handle device, nb::handle stream) {
  const Device target = to_device(device);
  if (stream.is_none()) return headrace::to_device(self, target);
  const Device streamed = target.info().backend == Backend::cpu ? self.device() : target;
  const runtime::Scope scope{nb::isinstance<Queue>(stream) ? nb::cast<Queue>(stream)
                                                           : borrow_stream(stream, streamed)};
  return headrace::to_device(self, target);
}

template <class T>
nb::object element_as(const View& element) {
  static const Device host = Device::open("cpu");
  const View on_host = runtime::brought_to(element, type_of<T>, host);
  std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T> value;
  std::memcpy(static_cast<void*>(&value),
              static_cast<const std::byte*>(on_host.memory().handle) + on_host.byte_offset(),
              sizeof value);
  return nb::cast(static_cast<T>(value));
}

nb::object only_element(const Tensor& self) {
  if (self.size() != 1) raise(PyExc_ValueError, "the array has {} elements, not one", self.size());
  const Type type = self.type();
  if (is_4_bit(type)) return to_numpy(self).attr("item")();
  const View element = self.look();
  if (type == Type::boolean) return element_as<bool>(element);
  if (is_integer(type))
    return type == Type::u64 ? element_as<std::uint64_t>(element) : element_as<Index>(element);
  if (is_complex(type)) return element_as<std::complex<double>>(element);
  return type == Type::f32 ? element_as<float>(element) : element_as<double>(element);
}

nb::object only_integer(const Tensor& self) {
  if (!is_integer(self.type()) || self.rank() > 0)
    raise(PyExc_TypeError, "only an array of integers with no axes is an index");
  return only_element(self);
}

/// From (2, 3) or from ((2, 3),).
Extents extents_in(const nb::args& arguments) {
  return to_extents(arguments.size() == 1 ? arguments[0] : nb::handle{arguments});
}

Tensor with_axes_reversed(const Tensor& self) {
  Extents axes = self.shape();
  for (int k = 0; k < self.rank(); ++k) axes[k] = self.rank() - 1 - k;
  return self.permute(axes);
}

Tuple strides_in_bytes(const Tensor& self) {
  Extents strides = self.strides();
  for (int k = 0; k < self.rank(); ++k) strides[k] *= size_of(self.type());
  return Tuple{to_tuple(strides)};
}

nb::object reshaped(const Tensor& self, const nb::args& extents, nb::handle shape, nb::handle order,
                    nb::handle copy) {
  const Extents wanted = shape.is_none() ? extents_in(extents) : to_extents(shape);
  if (order.is_none() && copy.is_none()) return to_python(as_array(self).reshape(wanted));
  return call_package("_manipulation", "reshaped", as_array(self), to_tuple(wanted), order, copy);
}

/// One index is a place in the flattened array.
nb::object element_at(const Tensor& self, const nb::args& indices) {
  if (indices.empty()) return only_element(self);
  const Extents places = extents_in(indices);
  const std::vector<Key> keys(places.begin(), places.end());
  return only_element((places.rank() == 1 ? self.reshape({-1}) : self)[keys]);
}

/// A part of a complex array is a copy, so it must not take a write that would be lost.
Tensor part_of(const Tensor& self, Elementwise part) {
  if (part == Elementwise::real && !is_complex(self.type())) return self;
  return elementwise(part, std::array<Operand, 1>{self}).broadcast_to(self.shape());
}

void bind_members(nb::class_<Tensor>& type) {
  type.def_prop_ro("shape", [](const Tensor& self) { return Tuple{to_tuple(self.shape())}; })
      .def_prop_ro("strides", strides_in_bytes, "In bytes.")
      .def_prop_ro("ndim", &Tensor::rank)
      .def_prop_ro("size", &Tensor::size)
      .def_prop_ro("itemsize", [](const Tensor& self) { return size_of(self.type()); })
      .def_prop_ro("nbytes", [](const Tensor& self) { return self.size() * size_of(self.type()); })
      .def_prop_ro("dtype", &Tensor::type)
      .def_prop_ro("device", &Tensor::device)
      .def_prop_ro("readonly", &Tensor::is_read_only)
      .def_prop_ro("T", with_axes_reversed, "The same elements with the axes in reverse order.")
      .def_prop_ro("mT", &Tensor::transposed, "The same elements with the last two axes exchanged.")
      .def_prop_ro(
          "real", [](const Tensor& self) { return part_of(self, Elementwise::real); },
          "Of a complex array, a read-only copy.")
      .def_prop_ro(
          "imag", [](const Tensor& self) { return part_of(self, Elementwise::imag); },
          "A read-only copy.")
      .def(
          "transpose",
          [](const Tensor& self, const nb::args& given, nb::handle axes) {
            if (!axes.is_none()) return self.permute(to_extents(axes));
            const bool has_none = given.empty() || given[0].is_none();
            return has_none ? with_axes_reversed(self) : self.permute(extents_in(given));
          },
          "given"_a, "axes"_a = nb::none(),
          nb::sig("def transpose(self, *given: Axes, axes: Axes = None) -> Array"),
          "The same elements with their axes in this order, or else reversed.")
      .def(
          "reshape", reshaped, "extents"_a, "shape"_a = nb::none(), "order"_a = nb::none(),
          "copy"_a = nb::none(),
          nb::sig("def reshape(self, *extents: Axes, shape: Axes = None, order: str | None = None, "
                  "copy: builtins.bool | None = None) -> Array"),
          "A view if strides can describe it, and else a copy. One extent may be -1.")
      .def(
          "with_policy",
          [](const Tensor& self, std::string_view policy) {
            return self.with_policy(cache_policy_named(policy));
          },
          "policy"_a, "The same elements, which calls read and write with this cache policy.")
      .def("numpy", to_numpy, nb::sig("def numpy(self) -> HostArray"),
           "Shares an array on the CPU, and copies any other. bfloat16 and float8 become float32.")
      .def("item", element_at, nb::sig("def item(self, *indices: Axes) -> typing.Any"),
           "The only element, or the one at these indices, as a Python number.");
}

void bind_protocols(nb::class_<Tensor>& type) {
  type.def("__len__",
           [](const Tensor& self) {
             if (self.rank() == 0) raise(PyExc_TypeError, "an array with no axes has no length");
             return self.shape()[0];
           })
      .def("__bool__",
           [](const Tensor& self) { return static_cast<bool>(nb::bool_{only_element(self)}); })
      .def("__int__", [](const Tensor& self) { return nb::int_{only_element(self)}; })
      .def("__index__", only_integer, nb::sig("def __index__(self) -> int"))
      .def("__float__", [](const Tensor& self) { return nb::float_{only_element(self)}; })
      .def("__complex__",
           [](const Tensor& self) { return nb::cast<std::complex<double>>(only_element(self)); })
      .def("__array__", as_numpy, "dtype"_a = nb::none(), "copy"_a = nb::none(),
           nb::sig("def __array__(self, dtype: typing.Any = None, copy: builtins.bool | None = "
                   "None) -> HostArray"))
      .def("__dlpack_device__", [](const Tensor& self) { return dlpack_device(self.device()); });
}

}  // namespace

void bind_arrays(nb::module_& module) {
  nb::class_<Tensor> type{module,
                          "Array",
                          "Elements on a device, with NumPy's operators, indexing and methods. Its "
                          "work is deferred and fused.",
                          nb::sig("class Array(ArrayMethods)"),
                          nb::is_final(),
                          nb::is_weak_referenceable(),
                          nb::type_slots(operator_slots())};
  module.attr("max_rank") = max_rank;
  module.def("as_array", as_array);
  module.def("is_contiguous", &Tensor::is_contiguous);
  module.def(
      "is_scalar", [](nb::handle x) { return own_array(x) && own_array(x)->is_scalar(); },
      nb::arg().none());
  const auto optional = nb::arg().none();
  module.def("to_device", to_device_on, nb::arg(), optional, optional);
  module.def("export_array", export_array, nb::arg(), optional, optional, optional, optional);
  bind_members(type);
  bind_protocols(type);
  bind_statistics(module, type);
}

}  // namespace headrace::python
