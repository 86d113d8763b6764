#include <array>
#include <atomic>
#include <cstdint>

#include "gpu/driver/dialects.hpp"
#include "gpu/driver/module_api.hpp"

namespace headrace::driver {
namespace {

// CUdevice_attribute
constexpr AttributeNumbers cuda_attribute_numbers{.clock_khz = 13,
                                                  .compute_units = 16,
                                                  .max_grid_size = 5,
                                                  .max_group_size = 1,
                                                  .shared_memory_bytes = 8,
                                                  .warp_width = 10,
                                                  .l2_bytes = 38,
                                                  .capability_major = 75,
                                                  .capability_minor = 76};
constexpr int memory_clock_khz = 36;
constexpr int memory_bus_bits = 37;

// CUlaunchAttribute, set to CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION
struct EarlyStartAttribute {
  int id = 6;
  alignas(8) std::array<int, 16> value{1};
};

// CUlaunchConfig
struct LaunchConfig {
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> group;
  unsigned shared_bytes;
  void* stream;
  const EarlyStartAttribute* attributes;
  unsigned attribute_count;
};

const char* describe_cuda_status(const detail::SharedLibrary& library, int status) {
  const char* text = nullptr;
  library.require<int(int, const char**)>("cuGetErrorString")(status, &text);
  return text;
}

struct CudaApi : ModuleApi {
  CudaApi()
      : ModuleApi{Backend::cuda, detail::SharedLibrary{{"libcuda.so.1"}}, describe_cuda_status} {}

  Function<void**, int> retain_context{*this, "cuDevicePrimaryCtxRetain"};
  Function<void**> current_context{*this, "cuCtxGetCurrent"};
  Function<void*, std::uint64_t*> context_id{*this, "cuCtxGetId"};
  Function<void*, void**> stream_context{*this, "cuStreamGetCtx"};
  Function<void*> push_context{*this, "cuCtxPushCurrent_v2"};
  Function<void**> pop_context{*this, "cuCtxPopCurrent_v2"};
  Function<void**, const void*, void*, void*, unsigned, void*, void*, unsigned> load_library{
      *this, "cuLibraryLoadData"};
  Function<const LaunchConfig*, void*, void**, void**> launch_with_config{*this,
                                                                          "cuLaunchKernelEx"};
};

/// Works in the primary context, which it shares with the CUDA runtime and its libraries.
class CudaDevice final : public ModuleDevice {
 public:
  CudaDevice(const CudaApi& api, const RuntimeCompiler& compiler, const DeviceInfo& info,
             int ordinal, int driver_version)
      : ModuleDevice{api, compiler, info},
        cuda_{&api},
        ordinal_{ordinal},
        // Before CUDA 12.3 a graph cannot hold a programmatic dependent launch.
        can_start_early_{info.compute_capability[0] >= 9 && driver_version >= 12030} {}

  Dialect dialect() const override {
    int khz = 0;
    int bits = 0;
    cuda_->device_attribute.unchecked(&khz, memory_clock_khz, ordinal_);
    cuda_->device_attribute.unchecked(&bits, memory_bus_bits, ordinal_);
    Dialect dialect = cuda_dialect;
    dialect.memory_gb_per_s = 2e-6 * khz * bits / 8;  // two transfers in a clock
    return dialect;
  }

  std::unique_ptr<Stream> make_stream() override {
    retain_context();
    return ModuleDevice::make_stream();
  }

  std::unique_ptr<Stream> borrow_stream(void* handle) override {
    retain_context();
    const Current current{*this};
    void* context = nullptr;
    cuda_->stream_context(handle, &context);
    if (context != context_) {
      detail::fail(Error::Kind::unsupported,
                   "Queue::borrow: stream is not in the primary context of {}", info().id);
    }
    return ModuleDevice::borrow_stream(handle);
  }

  std::uint64_t epoch() const override {
    std::uint64_t id = 0;
    cuda_->context_id(context_, &id);
    return id;
  }

  std::intptr_t enter() override {
    void* current = nullptr;
    cuda_->current_context(&current);
    const bool pushes = current != context_;
    if (pushes) cuda_->push_context(context_);
    return pushes ? 1 : 0;
  }

  void leave(std::intptr_t pushed) noexcept override {
    void* popped = nullptr;
    if (pushed != 0) cuda_->pop_context.unchecked(&popped);
  }

  void launch(void* kernel, const Grid& grid, void* stream, void** arguments) override {
    const EarlyStartAttribute early_start;
    const LaunchConfig config{
        .grid = {static_cast<unsigned>(grid.groups), 1, 1},
        .group = {static_cast<unsigned>(grid.group_size), 1, 1},
        .shared_bytes = 0,
        .stream = stream,
        .attributes = &early_start,
        .attribute_count = grid.may_start_early && can_start_early_ ? 1U : 0U};
    cuda_->launch_with_config(&config, kernel, arguments, nullptr);
  }

 private:
  // Retaining again revives a context that the application has reset since the last stream.
  void retain_context() {
    void* context = nullptr;
    cuda_->retain_context(&context, ordinal_);
    context_ = context;
  }

  // A library, unlike a module, belongs to no context, so cached kernels outlive a reset.
  void* load_module(const std::string& binary) override {
    void* library = nullptr;
    cuda_->load_library(&library, binary.data(), nullptr, nullptr, 0, nullptr, nullptr, 0);
    return library;
  }

  const CudaApi* cuda_;
  int ordinal_;
  bool can_start_early_;
  std::atomic<void*> context_ = nullptr;
};

RuntimeCompiler compiler_for(int driver_version) {
  try {
    return RuntimeCompiler::nvrtc(driver_version / 1000);
  } catch (const Error& error) {
    detail::fail(
        error.kind(),
        "the driver needs NVRTC, from a CUDA toolkit in CUDA_HOME or from pip's headrace[cuda]: {}",
        error.what());
  }
}

}  // namespace

Devices find_cuda_devices() {
  static const CudaApi& api = *new CudaApi;
  const int count = count_devices(api);
  int version = 0;
  api.driver_version(&version);
  const RuntimeCompiler compiler = compiler_for(version);
  Devices devices;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    DeviceInfo info = describe_device(api, cuda_attribute_numbers, ordinal);
    info.driver = fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10);
    info.architecture = fmt::format("sm_{}", fmt::join(info.compute_capability, ""));
    devices.push_back(std::make_unique<CudaDevice>(api, compiler, info, ordinal, version));
  }
  return devices;
}

}  // namespace headrace::driver
