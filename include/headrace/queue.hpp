#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "headrace/device.hpp"
#include "headrace/export.hpp"
#include "headrace/view.hpp"

namespace headrace {

namespace detail {
class QueueImpl;
}

/// Runs work on one device, in order. Copies refer to the same queue. Use a queue from one thread
/// at a time; separate queues are independent.
class HEADRACE_API Queue {
 public:
  explicit Queue(Device device = Device::preferred());

  /// Runs work on the caller's CUstream or hipStream_t, which may be a default stream, and may be
  /// capturing a graph. The stream must be alive whenever the queue is given work. For OpenCL and
  /// SYCL, see opencl.hpp and sycl.hpp.
  static Queue borrow(Device device, void* stream);

  // With no move operations a queue is never left empty.
  Queue(const Queue&) = default;
  Queue& operator=(const Queue&) = default;
  ~Queue() = default;

  Device device() const { return device_; }

  bool operator==(const Queue&) const = default;

  /// Returns when all the work given so far has finished. Refused while the stream is capturing.
  void wait();

  /// Later work starts after all that `other` has been given so far. Between queues of one device
  /// the host does not wait. No other thread may be using `other`.
  void wait_for(const Queue& other);

  /// Contiguous, uninitialised device memory, last axis fastest.
  View allocate(Type type, const Extents& shape);

  /// Copy between the host and a contiguous view of the same size, after earlier work.
  /// Both return when the copy is complete.
  void upload(std::span<const std::byte> source, const View& target);
  void download(const View& source, std::span<std::byte> target);

  /// The policy of operands that have none. It starts as HEADRACE_CACHE_POLICY says.
  CachePolicy cache_policy() const;
  void set_cache_policy(CachePolicy policy);

  /// Device memory that the queue holds for partial sums. It grows to fit the largest call.
  Index scratch_bytes() const;

  /// The CUstream, hipStream_t or cl_command_queue; null on the CPU.
  void* native_handle() const;

  detail::QueueImpl& impl() const { return *impl_; }

 private:
  Queue(Device device, std::shared_ptr<detail::QueueImpl> impl);

  Device device_;
  std::shared_ptr<detail::QueueImpl> impl_;
};

}  // namespace headrace
