#pragma once

// All that the library asks of a GPU driver.

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "gpu/driver/cache_hints.hpp"
#include "headrace/device.hpp"
#include "problems/stream.hpp"

namespace headrace::detail {
struct Gemm;
}

namespace headrace::driver {

/// How kernels are written for a device.
struct Dialect {
  std::string_view language;      // a file of kernels/
  std::string_view instructions;  // likewise
  int warp_size = 0;
  bool shuffles = false;
  bool requests_warp_size = false;  // the sub-group width varies, and kernels must ask for theirs
  bool groups_can_wait = false;     // for results of groups that started before them
  int nvidia_architecture = 0;      // as in 900, for a compiler that does not tell its kernels
  gpu::CacheHints hints = gpu::CacheHints::none;
  /// The most threads in one launch. 0 means no limit, which is CUDA's case; its kernels lack
  /// FIRST_GROUP.
  Index max_threads = UINT32_MAX;
  Index max_parameter_bytes = 4096;
  double memory_gb_per_s = 0;  // its peak, or 0 if that is unknown
};

struct Argument {
  /// A void* is a memory handle.
  template <class T>
  static Argument of(const T& value) {
    return {static_cast<const void*>(&value), sizeof(T), std::is_same_v<T, void*>};
  }

  const void* value;
  std::size_t size;
  bool is_memory;
  /// The kernel gets a pointer to a copy in global memory. Only OpenCL has this, for one argument.
  bool is_stored = false;
};

/// The most arguments of a kernel, counting FIRST_GROUP.
inline constexpr std::size_t max_arguments = 28;

struct Grid {
  Index groups = 0;
  int group_size = 0;
  /// The kernel calls wait_for_previous_kernel(), so it may start before that kernel ends. Such a
  /// launch also takes the host less time.
  bool may_start_early = false;
};

/// A compiled program on a device. Threads may share it.
class Module : public detail::Interface {
 public:
  /// A handle for one stream to launch: OpenCL kernels hold their arguments.
  virtual std::shared_ptr<void> kernel(const std::string& name) const = 0;

  /// What Device::load takes.
  virtual std::string binary() const = 0;
};

/// Gives the handle of that many bytes, for one operation's use.
using Scratch = std::function<void*(Index bytes)>;

class Stream : public detail::Stream {
 public:
  virtual void launch(void* kernel, const Grid& grid, std::span<const Argument> arguments) = 0;

  /// Queues a product in the back end's BLAS library. Gives false if none can take it.
  virtual bool multiply(const detail::Gemm& /*gemm*/, const Scratch& /*scratch*/) { return false; }
};

class Device : public detail::Interface {
 public:
  virtual DeviceInfo info() const = 0;
  virtual Dialect dialect() const = 0;

  /// Everything but the source that decides what a binary holds.
  virtual std::string compiler_identity() const = 0;

  virtual std::unique_ptr<Module> compile(const std::string& source) = 0;
  virtual std::unique_ptr<Module> load(const std::string& binary) = 0;
  virtual std::unique_ptr<Stream> make_stream() = 0;

  /// Null if the stream is not one of this device's.
  virtual std::unique_ptr<Stream> borrow_stream(void* /*handle*/) { return nullptr; }

  /// Whether the context is the application's. Its modules must then end with its streams, or they
  /// would keep it alive.
  virtual bool is_borrowed() const { return false; }
};

using Devices = std::vector<std::unique_ptr<Device>>;

// Each returns at least one device, or throws an Error that says why there is none.
Devices find_cuda_devices();
Devices find_hip_devices();
Devices find_opencl_devices();

}  // namespace headrace::driver
