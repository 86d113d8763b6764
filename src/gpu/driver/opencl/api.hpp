#pragma once

#include <CL/cl.h>
#include <CL/cl_ext.h>

#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "core/fail.hpp"
#include "core/fork.hpp"
#include "core/shared_library.hpp"
#include "gpu/driver/driver.hpp"

namespace headrace::driver {

/// The OpenCL 1.2 functions in use, from the system's ICD loader.
struct OpenClApi {
  detail::SharedLibrary library{{"libOpenCL.so.1"}};

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define HEADRACE_BIND(name) decltype(&::name) name = library.require<decltype(::name)>(#name)
  HEADRACE_BIND(clGetPlatformIDs);
  HEADRACE_BIND(clGetDeviceIDs);
  HEADRACE_BIND(clGetDeviceInfo);
  HEADRACE_BIND(clCreateContext);
  HEADRACE_BIND(clRetainContext);
  HEADRACE_BIND(clReleaseContext);
  HEADRACE_BIND(clCreateCommandQueue);
  HEADRACE_BIND(clGetCommandQueueInfo);
  HEADRACE_BIND(clRetainCommandQueue);
  HEADRACE_BIND(clReleaseCommandQueue);
  HEADRACE_BIND(clCreateBuffer);
  HEADRACE_BIND(clGetMemObjectInfo);
  HEADRACE_BIND(clRetainMemObject);
  HEADRACE_BIND(clReleaseMemObject);
  HEADRACE_BIND(clEnqueueReadBuffer);
  HEADRACE_BIND(clEnqueueWriteBuffer);
  HEADRACE_BIND(clCreateProgramWithSource);
  HEADRACE_BIND(clCreateProgramWithBinary);
  HEADRACE_BIND(clBuildProgram);
  HEADRACE_BIND(clGetProgramInfo);
  HEADRACE_BIND(clGetProgramBuildInfo);
  HEADRACE_BIND(clReleaseProgram);
  HEADRACE_BIND(clCreateKernel);
  HEADRACE_BIND(clReleaseKernel);
  HEADRACE_BIND(clSetKernelArg);
  HEADRACE_BIND(clEnqueueNDRangeKernel);
  HEADRACE_BIND(clEnqueueMarkerWithWaitList);
  HEADRACE_BIND(clWaitForEvents);
  HEADRACE_BIND(clGetEventInfo);
  HEADRACE_BIND(clGetEventProfilingInfo);
  HEADRACE_BIND(clRetainEvent);
  HEADRACE_BIND(clReleaseEvent);
  HEADRACE_BIND(clFlush);
  HEADRACE_BIND(clFinish);
  HEADRACE_BIND(clGetExtensionFunctionAddressForPlatform);
#undef HEADRACE_BIND
};

const OpenClApi& opencl();

inline void check(cl_int status, const char* action) {
  if (status == CL_SUCCESS) return;
  const bool no_memory = status == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                         status == CL_OUT_OF_HOST_MEMORY || status == CL_INVALID_BUFFER_SIZE;
  detail::fail(no_memory ? Error::Kind::out_of_memory : Error::Kind::driver,
               "OpenCL cannot {}: {}error {}", action, no_memory ? "out of memory, " : "", status);
}

template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

/// A forked child does not release it: the driver's locks may be held by threads that it lacks.
template <class Handle>
Owned<Handle> owned(Handle handle, cl_int (*release)(Handle)) {
  return {handle, [release, generation = detail::Forks::generation()](Handle ended) {
            if (generation == detail::Forks::generation()) release(ended);
          }};
}

/// Calls one of the clCreate functions, which all end in a status argument.
template <class Create, class Handle, class... Args>
Owned<Handle> create(const char* action, Create function, cl_int (*release)(Handle), Args... args) {
  cl_int status = CL_SUCCESS;
  Handle handle = function(args..., &status);
  check(status, action);
  return owned(handle, release);
}

/// Shares an object of the application's.
template <class Handle>
Owned<Handle> retained(Handle handle, cl_int (*retain)(Handle), cl_int (*release)(Handle)) {
  check(retain(handle), "retain an object");
  return owned(handle, release);
}

/// Calls one of the clGet...Info functions.
template <class T, class Query, class... Args>
T query_value(Query query, Args... args) {
  T value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a handle
  check(query(args..., sizeof(T), static_cast<void*>(&value), nullptr), "read a property");
  return value;
}

/// The same, for a property of any length.
template <class T, class Query, class... Args>
std::vector<T> query_list(Query query, Args... args) {
  std::size_t bytes = 0;
  check(query(args..., 0, nullptr, &bytes), "read a property");
  std::vector<T> values(bytes / sizeof(T));  // NOLINT(bugprone-sizeof-expression)
  if (bytes > 0)
    check(query(args..., bytes, static_cast<void*>(values.data()), nullptr), "read a property");
  return values;
}

template <class Query, class... Args>
std::string query_text(Query query, Args... args) {
  std::vector<char> text = query_list<char>(query, args...);
  text.push_back('\0');
  return text.data();
}

/// All but the id.
DeviceInfo describe_opencl_device(cl_device_id device);
Dialect choose_opencl_dialect(cl_device_id device);
bool has_extension(cl_device_id device, const std::string& extension);

/// The device of an application's queue, in that queue's context.
std::unique_ptr<Device> borrow_opencl_device(cl_command_queue queue, std::string id);

}  // namespace headrace::driver
