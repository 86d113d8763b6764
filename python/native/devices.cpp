#include "values.hpp"

namespace headrace::python {
namespace {

Backend backend_named(std::string_view name) {
  for (const Backend backend : {Backend::cpu, Backend::cuda, Backend::hip, Backend::opencl}) {
    if (name_of(backend) == name) return backend;
  }
  raise(PyExc_ValueError, "backend = {:?} is not cpu, cuda, hip or opencl", name);
}

}  // namespace

void bind_devices(nb::module_& module) {
  nb::class_<Device> type{module, "Device", "A processor and its memory. It equals its id."};
  type.def(
          "__init__", [](Device* self, nb::handle id) { new (self) Device{to_device(id)}; },
          "id"_a = nb::none(), "Opens 'cpu', 'cuda:N', 'hip:N' or 'opencl:N', or else the default.")
      .def("__repr__", [](Device self) { return fmt::format("Device('{}')", self.info().id); })
      .def("__str__", [](Device self) { return self.info().id; })
      .def("__hash__", [](Device self) { return nb::hash(nb::cast(self.info().id)); })
      .def(
          "__eq__",
          [](Device self, nb::handle other) {
            // PyTorch's and JAX's devices print as their ids.
            const std::string id = nb::str{other}.c_str();
            return id == self.info().id || id + ":0" == self.info().id ||
                   id == self.info().id + ":0";
          },
          nb::arg().none())
      .def(
          "__reduce__",
          [](Device self) {
            return nb::make_tuple(nb::type<Device>(), nb::make_tuple(self.info().id));
          },
          nb::sig("def __reduce__(self) -> tuple[typing.Any, ...]"))
      .def_prop_ro("backend", [](Device self) { return name_of(self.info().backend); })
      .def("supports", &Device::supports, "dtype"_a, "Whether the device computes with this type.")
      .def(
          "cache_effect",
          [](Device self, std::string_view policy) {
            const CacheEffect effect = effect_of(cache_policy_named(policy), self);
            return std::pair{effect.loads, effect.stores};
          },
          "policy"_a, "What a cache policy does to loads and to stores. Empty means nothing.")
      .def(
          "tuning_status",
          [](Device self) {
            const TuningStatus status = tuning_status(self);
            return std::pair{status.files, status.ignored};
          },
          "The tuning files in use, and what was ignored and why.")
      .def("release_memory", runtime::release_memory,
           "Gives the driver the memory that is kept for new arrays.");
  const auto reported = [&](const char* name, auto member) {
    type.def_prop_ro(name, [member](Device self) { return self.info().*member; });
  };
  reported("id", &DeviceInfo::id);
  reported("name", &DeviceInfo::name);
  reported("vendor", &DeviceInfo::vendor);
  reported("driver", &DeviceInfo::driver);
  reported("architecture", &DeviceInfo::architecture);
  reported("is_gpu", &DeviceInfo::is_gpu);
  reported("memory_bytes", &DeviceInfo::memory_bytes);
  reported("max_allocation_bytes", &DeviceInfo::max_allocation_bytes);
  reported("compute_units", &DeviceInfo::compute_units);
  reported("cache_bytes", &DeviceInfo::cache_bytes);

  module.def("devices", &Device::all, "Every usable device: cuda, hip, opencl, then the CPU.");
  module.def(
      "why_absent", [](std::string_view backend) { return why_absent(backend_named(backend)); },
      "backend"_a, "Why a back end has no device, or an empty string if it has one.");
}

}  // namespace headrace::python
