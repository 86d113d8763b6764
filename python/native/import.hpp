#pragma once

// Takes other libraries' arrays.

#include "nanobind.hpp"

namespace headrace::python {

/// Null unless it is an Array.
inline const Tensor* own_array(nb::handle object) {
  static const nb::handle type = nb::type<Tensor>();
  return object.type().is(type) && nb::inst_ready(object) ? nb::inst_ptr<Tensor>(object) : nullptr;
}

bool is_array(nb::handle object);

/// Inside `fused`, pending work may still have to read shared memory that is about to be written.
void start_deferred_reads();

/// An Array, or anything with __dlpack__ or __cuda_array_interface__. It copies no element.
View to_view(nb::handle object);

/// The same, or whatever else asarray takes. That is made on `device`, if one is given.
Tensor to_tensor(nb::handle object, std::optional<Device> device = {});

/// A number, or an array of one element.
Scalar to_scalar(nb::handle object);

/// A parameter that stubs show as an array. It is converted in the call, for a clear error.
struct AnyArray {
  nb::handle object;

  View view() const { return to_view(object); }
};

}  // namespace headrace::python

template <>
struct nanobind::detail::type_caster<headrace::python::AnyArray> {
  NB_TYPE_CASTER(headrace::python::AnyArray, const_name("SupportsDLPack"))

  bool from_python(handle source, std::uint8_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    value.object = source;
    return true;
  }
};
