#include "headrace/opencl.hpp"

#include <algorithm>
#include <mutex>

#include "core/extents.hpp"
#include "core/fail.hpp"
#include "core/fork.hpp"
#include "gpu/device.hpp"
#include "gpu/driver/opencl/stream.hpp"
#include "ops/device.hpp"

namespace headrace::opencl {
namespace {

using detail::reject;
using driver::query_value;

driver::OpenClStream& stream_of(std::string_view operation, const Queue& queue) {
  auto* const stream = dynamic_cast<driver::OpenClStream*>(&queue.impl().stream());
  if (!stream) reject(operation, "queue is on {}, not on OpenCL", queue.device().info().id);
  return *stream;
}

View contiguous_view(std::string_view operation, Memory memory, Type type, Index byte_offset,
                     const Extents& shape) {
  detail::contiguous_bytes(operation, type, shape);
  return {std::move(memory), type, byte_offset, shape, detail::contiguous_strides(shape)};
}

/// The library's own devices, and then one for each context that has been borrowed.
Device device_for(cl_command_queue queue) {
  const std::vector<Device> own = ops::devices_of(Backend::opencl);
  static detail::ForkSafeMutex mutex;
  static auto& devices = *new std::vector<Device>{own};
  static int contexts = 0;
  const std::scoped_lock lock{mutex};
  const auto found = std::ranges::find_if(
      devices, [&](Device device) { return device.impl().borrow_queue(queue) != nullptr; });
  if (found != devices.end()) return *found;
  const std::string id = fmt::format("opencl:context-{}", contexts++);
  return devices.emplace_back(*gpu::make_device(driver::borrow_opencl_device(queue, id)).release());
}

}  // namespace

Queue borrow(cl_command_queue queue) {
  if (!queue) reject("opencl::borrow", "queue is null");
  return Queue::borrow(device_for(queue), queue);
}

View view(const Queue& queue, cl_mem buffer, Type type, const Extents& shape, Index byte_offset) {
  constexpr std::string_view operation = "opencl::view";
  const driver::OpenClStream& stream = stream_of(operation, queue);
  if (!buffer) reject(operation, "buffer is null");
  const driver::OpenClApi& api = driver::opencl();
  if (query_value<cl_mem_object_type>(api.clGetMemObjectInfo, buffer, CL_MEM_TYPE) !=
      CL_MEM_OBJECT_BUFFER)
    reject(operation, "buffer is an image or a pipe");
  if (query_value<cl_context>(api.clGetMemObjectInfo, buffer, CL_MEM_CONTEXT) != stream.context())
    reject(operation, "buffer has another context than the queue");
  const auto bytes = query_value<std::size_t>(api.clGetMemObjectInfo, buffer, CL_MEM_SIZE);
  const auto flags = query_value<cl_mem_flags>(api.clGetMemObjectInfo, buffer, CL_MEM_FLAGS);
  View own = contiguous_view(
      operation,
      {queue.device(), buffer, static_cast<Index>(bytes), (flags & CL_MEM_READ_ONLY) != 0,
       driver::retained(buffer, api.clRetainMemObject, api.clReleaseMemObject)},
      type, byte_offset, shape);
  auto* const parent =
      query_value<cl_mem>(api.clGetMemObjectInfo, buffer, CL_MEM_ASSOCIATED_MEMOBJECT);
  if (!parent) return own;
  // A sub-buffer is viewed through its parent, so that overlap with its relatives shows.
  const auto start =
      static_cast<Index>(query_value<std::size_t>(api.clGetMemObjectInfo, buffer, CL_MEM_OFFSET));
  Memory memory = own.memory();
  memory.handle = parent;
  memory.bytes += start;
  return contiguous_view(operation, memory, type, start + byte_offset, shape);
}

View view_pointer(const Queue& queue, const void* pointer, Type type, const Extents& shape,
                  bool read_only) {
  constexpr std::string_view operation = "opencl::view_pointer";
  driver::OpenClStream& stream = stream_of(operation, queue);
  if (detail::contiguous_bytes(operation, type, shape) == 0)
    return contiguous_view(operation, {queue.device(), nullptr, 0, read_only}, type, 0, shape);
  const auto describe = stream.usm().describe;
  auto* const base = pointer ? query_value<std::byte*>(describe, stream.context(), pointer,
                                                       CL_MEM_ALLOC_BASE_PTR_INTEL)
                             : nullptr;
  if (!base)
    reject(operation, "pointer = {} is not in the unified shared memory of the queue's context",
           pointer);
  // Kernels take a handle as aligned for their widest load.
  if (std::bit_cast<std::uintptr_t>(base) % 16 != 0) {
    detail::fail(Error::Kind::unsupported,
                 "{}: the allocation of pointer = {} is not aligned to 16 bytes", operation,
                 pointer);
  }
  const auto bytes =
      query_value<std::size_t>(describe, stream.context(), pointer, CL_MEM_ALLOC_SIZE_INTEL);
  return contiguous_view(
      operation,
      {queue.device(), driver::Usm::handle_of(base), static_cast<Index>(bytes), read_only}, type,
      static_cast<const std::byte*>(pointer) - base, shape);
}

void wait_for(Queue& queue, std::span<const cl_event> events) {
  driver::OpenClStream& stream = stream_of("opencl::wait_for", queue);
  if (std::ranges::count(events, nullptr) > 0) reject("opencl::wait_for", "an event is null");
  if (!events.empty()) stream.mark(events);
}

cl_event mark(Queue& queue) {
  const driver::Owned<cl_event> marker = stream_of("opencl::mark", queue).share_mark();
  driver::check(driver::opencl().clRetainEvent(marker.get()), "retain an event");
  return marker.get();
}

}  // namespace headrace::opencl
