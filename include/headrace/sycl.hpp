#pragma once

// Work on a SYCL queue and its unified shared memory. docs/borrowing.md has the rules.

#include <string>
#include <sycl/sycl.hpp>
#include <type_traits>

#include "headrace/headrace.hpp"

namespace headrace::sycl {

/// The queue must be in order, and on SYCL's OpenCL or CUDA back end. It must outlive the result.
inline Queue borrow(const ::sycl::queue& queue) {
  if (!queue.is_in_order()) {
    throw Error{Error::Kind::invalid_argument,
                "sycl::borrow: queue must have sycl::property::queue::in_order"};
  }
  if (queue.get_backend() == ::sycl::backend::opencl) {
    cl_command_queue native = ::sycl::get_native<::sycl::backend::opencl>(queue);
    const std::unique_ptr<_cl_command_queue, decltype(&clReleaseCommandQueue)> held{
        native, clReleaseCommandQueue};
    return opencl::borrow(native);
  }
#if SYCL_EXT_ONEAPI_BACKEND_CUDA
  if (queue.get_backend() == ::sycl::backend::ext_oneapi_cuda) {
    constexpr auto cuda = ::sycl::backend::ext_oneapi_cuda;
    const int ordinal = ::sycl::get_native<cuda>(queue.get_device());
    return Queue::borrow(Device::open("cuda:" + std::to_string(ordinal)),
                         ::sycl::get_native<cuda>(queue));
  }
#endif
  throw Error{Error::Kind::unsupported,
              "sycl::borrow: queue is on the platform '" +
                  queue.get_device().get_platform().get_info<::sycl::info::platform::name>() +
                  "', but only SYCL's OpenCL and CUDA back ends can be borrowed; choose one with "
                  "ONEAPI_DEVICE_SELECTOR=opencl:*"};
}

/// Contiguous elements from sycl::malloc_device, malloc_shared or malloc_host, for a queue from
/// borrow(). A const pointer gives a read-only view.
template <Element T>
View view(const Queue& queue, T* pointer, const Extents& shape) {
  if (queue.device().info().backend != Backend::opencl)
    return View::borrow(queue.device(), pointer, shape);
  return opencl::view_pointer(queue, pointer, type_of<T>, shape, std::is_const_v<T>);
}

}  // namespace headrace::sycl
