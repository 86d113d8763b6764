#pragma once

// What CUDA's driver API and HIP's module API have in common. They are declared here so that the
// library builds with neither installed. Handles and device pointers are all void*.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "core/shared_library.hpp"
#include "gpu/driver/device_memory.hpp"
#include "gpu/driver/driver.hpp"
#include "gpu/driver/graph_memory.hpp"
#include "gpu/driver/runtime_compiler.hpp"
#include "gpu/driver/vendor_blas.hpp"

namespace headrace::driver {

/// Calls the functions of one vendor's library, and turns their status codes into Errors.
class ModuleApi {
 public:
  /// A function of the library, bound once.
  template <class... Args>
  class Function {
   public:
    Function(const ModuleApi& api, const char* name)
        : api_{&api}, name_{name}, function_{api.library_.require<int(Args...)>(name)} {}

    void operator()(Args... args) const {
      if (const int status = unchecked(args...)) api_->fail(name_, status);
    }

    /// For releases, which run in destructors and can fail while the process exits.
    int unchecked(Args... args) const {
      const int status = function_(args...);
      if (status != 0 && api_->take_last_error_) api_->take_last_error_();
      return status;
    }

   private:
    const ModuleApi* api_;
    const char* name_;
    int (*function_)(Args...);
  };

  using Describe = std::function<const char*(const detail::SharedLibrary&, int status)>;

  ModuleApi(Backend backend, detail::SharedLibrary library, Describe describe);
  ModuleApi(const ModuleApi&) = delete;
  ModuleApi& operator=(const ModuleApi&) = delete;
  ~ModuleApi() = default;

  Backend backend() const { return backend_; }
  const detail::SharedLibrary& library() const { return library_; }

 private:
  [[noreturn]] void fail(const char* function, int status) const;
  const char* pick(const char* cuda, const char* hip) const {
    return backend_ == Backend::cuda ? cuda : hip;
  }

  Backend backend_;
  detail::SharedLibrary library_;
  Describe describe_;
  /// From ROCm 7 a failure stays until it is read, and the application would take it for its own.
  int (*take_last_error_)() = backend_ == Backend::hip ? library_.require<int()>("hipGetLastError")
                                                       : nullptr;

 public:
  // clang-format off
  Function<unsigned> init{*this, pick("cuInit", "hipInit")};
  Function<int*> driver_version{*this, pick("cuDriverGetVersion", "hipDriverGetVersion")};
  Function<int*> device_count{*this, pick("cuDeviceGetCount", "hipGetDeviceCount")};
  Function<char*, int, int> device_name{*this, pick("cuDeviceGetName", "hipDeviceGetName")};
  Function<std::size_t*, int> device_memory{*this, pick("cuDeviceTotalMem_v2", "hipDeviceTotalMem")};
  Function<int*, int, int> device_attribute{*this, pick("cuDeviceGetAttribute", "hipDeviceGetAttribute")};
  Function<void**, std::size_t> allocate{*this, pick("cuMemAlloc_v2", "hipMalloc")};
  Function<void*> release{*this, pick("cuMemFree_v2", "hipFree")};
  Function<void*, const void*, std::size_t, void*> upload{*this, pick("cuMemcpyHtoDAsync_v2", "hipMemcpyHtoDAsync")};
  Function<void*, void*, std::size_t, void*> download{*this, pick("cuMemcpyDtoHAsync_v2", "hipMemcpyDtoHAsync")};
  Function<void**, unsigned> create_stream{*this, pick("cuStreamCreate", "hipStreamCreateWithFlags")};
  Function<void*> destroy_stream{*this, pick("cuStreamDestroy_v2", "hipStreamDestroy")};
  Function<void*> wait_for_stream{*this, pick("cuStreamSynchronize", "hipStreamSynchronize")};
  Function<int*> exchange_capture_mode{*this, pick("cuThreadExchangeStreamCaptureMode", "hipThreadExchangeStreamCaptureMode")};
  Function<void*, int*, std::uint64_t*, void**, void*, void*> capture_info{*this, pick("cuStreamGetCaptureInfo_v2", "hipStreamGetCaptureInfo_v2")};
  Function<void**, void*, void (*)(void*), unsigned, unsigned> create_user_object{*this, pick("cuUserObjectCreate", "hipUserObjectCreate")};
  Function<void*, void*, unsigned, unsigned> give_to_graph{*this, pick("cuGraphRetainUserObject", "hipGraphRetainUserObject")};
  Function<void**, unsigned> create_event{*this, pick("cuEventCreate", "hipEventCreateWithFlags")};
  Function<void*> destroy_event{*this, pick("cuEventDestroy_v2", "hipEventDestroy")};
  Function<void*, void*> record_event{*this, pick("cuEventRecord", "hipEventRecord")};
  Function<void*, void*, unsigned> wait_for_event{*this, pick("cuStreamWaitEvent", "hipStreamWaitEvent")};
  Function<float*, void*, void*> elapsed_ms{*this, pick("cuEventElapsedTime", "hipEventElapsedTime")};
  Function<void**, void*, const char*> find_kernel{*this, pick("cuLibraryGetKernel", "hipModuleGetFunction")};
  Function<void*> unload{*this, pick("cuLibraryUnload", "hipModuleUnload")};
  Function<void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*, void**, void**>
      launch{*this, pick("cuLaunchKernel", "hipModuleLaunchKernel")};
  // clang-format on
};

/// Each vendor's numbers for the same device attributes.
struct AttributeNumbers {
  int clock_khz;
  int compute_units;
  int max_grid_size;
  int max_group_size;
  int shared_memory_bytes;
  int warp_width;
  int l2_bytes;
  int capability_major;
  int capability_minor;
};

/// A CUDA or HIP device. A vendor supplies only what its API does differently.
class ModuleDevice : public Device {
 public:
  ModuleDevice(const ModuleApi& api, RuntimeCompiler compiler, DeviceInfo info);

  DeviceInfo info() const override { return info_; }
  std::string compiler_identity() const override;
  std::unique_ptr<Module> compile(const std::string& source) override;
  std::unique_ptr<Module> load(const std::string& binary) override;
  std::unique_ptr<Stream> make_stream() override;
  std::unique_ptr<Stream> borrow_stream(void* handle) override;

  const ModuleApi& api() const { return *api_; }
  DeviceMemory& memory() { return memory_; }
  GraphMemory& graph_memory() { return graph_memory_; }
  VendorBlas& blas() { return blas_; }

  /// Changes when a reset has taken the device's memory. The device must be current.
  virtual std::uint64_t epoch() const { return 0; }

  /// Whether a graph's user object lives on in the graph's copies and executables.
  virtual bool graphs_share_user_objects() const { return true; }

  /// Makes this the calling thread's device, and returns what leave() needs to undo that.
  virtual std::intptr_t enter() = 0;
  virtual void leave(std::intptr_t previous) noexcept = 0;

  virtual void launch(void* kernel, const Grid& grid, void* stream, void** arguments);

 protected:
  virtual void* load_module(const std::string& binary) = 0;

 private:
  const ModuleApi* api_;
  RuntimeCompiler compiler_;
  DeviceInfo info_;
  DeviceMemory memory_;
  GraphMemory graph_memory_;
  VendorBlas blas_{*this};
};

/// Makes a device current, and leaves the caller's thread as it was found.
class Current {
 public:
  explicit Current(ModuleDevice& device) : device_{&device}, previous_{device.enter()} {}
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current() { device_->leave(previous_); }

 private:
  ModuleDevice* device_;
  std::intptr_t previous_;
};

/// Lets this thread allocate and load code without breaking a graph capture on any thread.
class OutsideCapture {
 public:
  explicit OutsideCapture(const ModuleApi& api) : api_{&api} { api.exchange_capture_mode(&mode_); }
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;
  ~OutsideCapture() { api_->exchange_capture_mode.unchecked(&mode_); }

 private:
  const ModuleApi* api_;
  int mode_ = 2;  // "relaxed" in both APIs
};

inline void* pointer_to(detail::Address address) {
  return static_cast<std::byte*>(address.handle) + address.offset;
}

/// Starts the driver, and throws if it has no device.
int count_devices(const ModuleApi& api);

/// All but the driver and the architecture.
DeviceInfo describe_device(const ModuleApi& api, const AttributeNumbers& numbers, int ordinal);

}  // namespace headrace::driver
