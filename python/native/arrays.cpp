#include "call.hpp"
#include "copies.hpp"
#include "dlpack.hpp"
#include "indexing.hpp"
#include "values.hpp"

namespace headrace::python {
namespace {

nb::object export_array(const View& self, std::optional<std::intptr_t> stream,
                        nb::handle max_version, const std::optional<std::pair<int, int>>& wanted,
                        std::optional<bool> copy) {
  Device device = self.device();
  if (wanted && *wanted != dlpack_device(self)) {
    if (*wanted != std::pair{1, 0} || copy == false)
      raise(PyExc_BufferError, "the array is on {}, and can only be copied to the CPU",
            device.info().id);
    device = Device::open("cpu");
  }
  return to_capsule(
      copy == true ? copy_of(self, self.type(), device) : brought_to(self, self.type(), device),
      stream, max_version);
}

nb::object as_numpy(const View& self, nb::handle dtype, std::optional<bool> copy) {
  if (copy == false && self.device().info().backend != Backend::cpu)
    raise(PyExc_ValueError, "the array is on {}, so NumPy needs a copy", self.device().info().id);
  return nb::module_::import_("numpy").attr("asarray")(to_numpy(self), dtype, "copy"_a = copy);
}

void assign(const View& self, nb::handle key, nb::handle value) {
  const View target = indexed(self, key);
  if (!is_array(value)) return HEADRACE_RUN(full, target, to_constant(value));
  const View given = to_view(value);
  // The value may overlap the target.
  const bool is_near = given.memory().owner == target.memory().owner ||
                       block_of(given).is_foreign || block_of(target).is_foreign;
  const View source = is_near ? copy_of(given, given.type(), target.device())
                              : brought_to(given, given.type(), target.device());
  static const Map& copy = *new Map{"target = value;"};
  run([](Queue& queue, const View& to,
         const View& from) { copy(queue, {{"target", to}, {"value", from}}); },
      target, source);
}

nb::object only_element(const View& self) {
  if (self.size() != 1) raise(PyExc_ValueError, "the array has {} elements, not one", self.size());
  return to_numpy(self).attr("item")();
}

void bind_members(nb::class_<View>& type) {
  type.def_prop_ro("shape", [](const View& self) { return Tuple{to_tuple(self.shape())}; })
      .def_prop_ro(
          "strides", [](const View& self) { return Tuple{to_tuple(self.strides())}; },
          "In elements.")
      .def_prop_ro("ndim", &View::rank)
      .def_prop_ro("size", &View::size)
      .def_prop_ro("dtype", &View::type)
      .def_prop_ro("device", &View::device)
      .def_prop_ro("readonly", [](const View& self) { return self.memory().read_only; })
      .def_prop_ro("mT", &View::transposed, "The same elements with the last two axes exchanged.")
      .def(
          "transpose",
          [](const View& self, nb::handle axes) { return permuted(self, to_extents(axes)); },
          "axes"_a, "The same elements with their axes in this order.")
      .def(
          "reshape",
          [](const View& self, nb::handle shape) { return reshaped(self, to_extents(shape)); },
          "shape"_a, "The same elements, which must be contiguous. One extent may be -1.")
      .def(
          "with_policy",
          [](const View& self, std::string_view policy) {
            return with_policy(self, cache_policy_named(policy));
          },
          "policy"_a, "The same elements, which calls read and write with this cache policy.")
      .def(
          "to_device",
          [](const View& self, nb::handle device) {
            return brought_to(self, self.type(), to_device(device));
          },
          "device"_a, "A copy, unless the array is there already.")
      .def("numpy", to_numpy, nb::sig("def numpy(self) -> HostArray"),
           "Shares an array on the CPU, and copies any other. bfloat16 and float8 become float32.")
      .def("item", only_element, nb::sig("def item(self) -> typing.Any"),
           "The only element, as a Python number.");
}

void bind_protocols(nb::class_<View>& type) {
  type.def("__getitem__", indexed, nb::arg().none())
      .def("__setitem__", assign, nb::arg().none(), nb::arg())
      .def("__len__",
           [](const View& self) {
             if (self.rank() == 0) raise(PyExc_TypeError, "an array with no axes has no length");
             return self.shape()[0];
           })
      .def("__bool__",
           [](const View& self) { return static_cast<bool>(nb::bool_{only_element(self)}); })
      .def("__int__", [](const View& self) { return nb::int_{only_element(self)}; })
      .def("__float__", [](const View& self) { return nb::float_{only_element(self)}; })
      .def("__complex__",
           [](const View& self) { return nb::cast<std::complex<double>>(only_element(self)); })
      .def("__repr__",
           [](const View& self) {
             const nb::object text = nb::module_::import_("numpy").attr("array2string")(
                 to_numpy(self), "separator"_a = ", ", "prefix"_a = "Array(");
             return nb::str{"Array({}, dtype={}, device='{}')"}.format(
                 text, nb::cast(self.type()).attr("name"), self.device());
           })
      .def("__array__", as_numpy, "dtype"_a = nb::none(), "copy"_a = nb::none(),
           nb::sig("def __array__(self, dtype: typing.Any = None, copy: builtins.bool | None = "
                   "None) -> HostArray"))
      .def("__dlpack__", export_array, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack_device__", dlpack_device);
}

}  // namespace

void bind_arrays(nb::module_& module) {
  nb::class_<View> type{module, "Array",
                        "Elements on a device, with any strides. Indexing gives views.",
                        nb::is_final()};
  bind_members(type);
  bind_protocols(type);
  module.def("view", [](AnyArray x) { return x.view(); });
  module.def("allocate", [](Device device, Type dtype, nb::handle shape) {
    return allocate(device, dtype, to_extents(shape));
  });
  module.def("copy_of", copy_of);
  module.def("convert", [](AnyArray source, AnyArray target) {
    HEADRACE_RUN(convert, source.view(), target.view());
  });
}

}  // namespace headrace::python
