#include "call.hpp"
#include "dlpack.hpp"
#include "gil.hpp"
#include "import.hpp"
#include "indexing.hpp"
#include "values.hpp"

namespace headrace::python {
namespace {

nb::object export_array(const View& self, std::optional<std::intptr_t> stream,
                        nb::handle max_version, const std::optional<std::pair<int, int>>& wanted,
                        std::optional<bool> copy) {
  return to_capsule(self, {stream, max_version, wanted, copy});
}

nb::object as_numpy(const View& self, nb::handle dtype, std::optional<bool> copy) {
  if (copy == false && self.device().info().backend != Backend::cpu)
    raise(PyExc_ValueError, "the array is on {}, so NumPy needs a copy", self.device().info().id);
  return nb::module_::import_("numpy").attr("asarray")(to_numpy(self), dtype, "copy"_a = copy);
}

void assign(const View& self, nb::handle key, nb::handle value) {
  const View target = indexed(self, key);
  if (!is_array(value)) return HEADRACE_RUN(full, written(target), to_constant(value));
  runtime::assign(target, to_view(value));
}

View to_device_on(const View& self, nb::handle device, nb::handle stream) {
  const Device target = to_device(device);
  if (stream.is_none()) return runtime::brought_to(self, self.type(), target);
  const Device streamed = target.info().backend == Backend::cpu ? self.device() : target;
  const runtime::Scope scope{nb::isinstance<Queue>(stream) ? nb::cast<Queue>(stream)
                                                           : borrow_stream(stream, streamed)};
  return runtime::brought_to(self, self.type(), target);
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
          [](const View& self, nb::handle axes) { return self.permute(to_extents(axes)); },
          "axes"_a, "The same elements with their axes in this order.")
      .def(
          "reshape",
          [](const View& self, nb::handle shape) { return self.reshape(to_extents(shape)); },
          "shape"_a, "The same elements, if strides can describe them so. One extent may be -1.")
      .def(
          "with_policy",
          [](const View& self, std::string_view policy) {
            return with_policy(self, cache_policy_named(policy));
          },
          "policy"_a, "The same elements, which calls read and write with this cache policy.")
      .def("to_device", to_device_on, "device"_a, nb::kw_only(), "stream"_a = nb::none(),
           "A copy, unless the array is there already. `stream` is a Queue, or what Queue.borrow "
           "takes.")
      .def("numpy", to_numpy, nb::sig("def numpy(self) -> HostArray"),
           "Shares an array on the CPU, and copies any other. bfloat16 and float8 become float32.")
      .def("item", only_element, nb::sig("def item(self) -> typing.Any"),
           "The only element, as a Python number.");
}

void bind_comparisons(nb::class_<View>& type) {
  for (const auto& [name, symbol] : {std::pair{"__eq__", "=="},
                                     {"__ne__", "!="},
                                     {"__lt__", "<"},
                                     {"__le__", "<="},
                                     {"__gt__", ">"},
                                     {"__ge__", ">="}}) {
    type.def(
        name,
        [symbol = std::string_view{symbol}](nb::handle self, nb::handle other) {
          return call_package("_comparisons", "compare", self, symbol, other);
        },
        nb::arg().none(),
        nb::sig(fmt::format("def {}(self, other: object, /) -> typing.Any", name).c_str()));
  }
  type.def(
      "__contains__",
      [](nb::handle self, nb::handle value) {
        return nb::cast<bool>(call_package("_comparisons", "contains", self, value));
      },
      nb::arg().none());
  type.attr("__hash__") = nb::none();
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
           [](const View& self) { return nb::str{call_package("_creation", "text_of", self)}; })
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
  bind_comparisons(type);
  bind_protocols(type);
  module.def("is_array", is_array, nb::arg().none());
  module.def("view", [](AnyArray x) { return x.view(); });
  module.def("allocate", [](Device device, Type dtype, nb::handle shape) {
    return runtime::allocate(device, dtype, to_extents(shape));
  });
  module.def("copy_of", runtime::copy_of);
  module.def("convert", [](AnyArray source, AnyArray target) {
    HEADRACE_RUN(convert, source.view(), written(target.view()));
  });
}

}  // namespace headrace::python
