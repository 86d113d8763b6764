#include <array>
#include <cstdint>

#include "core/toolkits.hpp"
#include "gpu/driver/dialects.hpp"
#include "gpu/driver/module_api.hpp"

namespace headrace::driver {
namespace {

// hipDeviceAttribute_t
constexpr AttributeNumbers hip_attribute_numbers{.clock_khz = 5,
                                                 .compute_units = 63,
                                                 .max_grid_size = 29,
                                                 .max_group_size = 56,
                                                 .shared_memory_bytes = 74,
                                                 .warp_width = 87,
                                                 .l2_bytes = 19,
                                                 .capability_major = 23,
                                                 .capability_minor = 61};

// hipDeviceProp_tR0000, the layout that later releases keep for old programs. No attribute gives
// the architecture's name.
struct alignas(8) Properties {
  std::array<char, 396> before;
  std::array<char, 256> architecture;
  std::array<char, 140> after;
};

const char* describe_hip_status(const detail::SharedLibrary& library, int status) {
  return library.require<const char*(int)>("hipGetErrorString")(status);
}

// A second runtime would not know the first one's pointers and streams. PyTorch's wheels bring
// their own, under the bare name.
detail::SharedLibrary open_hip_runtime() {
  const std::vector<std::string> names{"libamdhip64.so.7", "libamdhip64.so.6"};
  if (auto loaded = detail::SharedLibrary::already_loaded({"libamdhip64.so", names[0], names[1]}))
    return *loaded;
  return detail::SharedLibrary{names, detail::rocm_library_folders()};
}

struct HipApi : ModuleApi {
  HipApi() : ModuleApi{Backend::hip, open_hip_runtime(), describe_hip_status} {}

  Function<int*> current_device{*this, "hipGetDevice"};
  Function<int> set_device{*this, "hipSetDevice"};
  Function<Properties*, int> properties{*this, "hipGetDevicePropertiesR0000"};
  Function<void**, const void*> load_module{*this, "hipModuleLoadData"};
};

class HipDevice final : public ModuleDevice {
 public:
  HipDevice(const HipApi& api, const RuntimeCompiler& compiler, const DeviceInfo& info, int ordinal,
            int version)
      : ModuleDevice{api, compiler, info}, hip_{&api}, ordinal_{ordinal}, version_{version} {}

  // Before 6.2 an object ends with the captured graph, which PyTorch destroys before any replay.
  bool graphs_share_user_objects() const override { return version_ >= 60'200'000; }

  Dialect dialect() const override { return hip_dialect(static_cast<int>(info().warp_width)); }

  std::intptr_t enter() override {
    int previous = 0;
    hip_->current_device(&previous);
    if (previous != ordinal_) hip_->set_device(ordinal_);
    return previous;
  }

  void leave(std::intptr_t previous) noexcept override {
    if (previous != ordinal_) hip_->set_device.unchecked(static_cast<int>(previous));
  }

 private:
  void* load_module(const std::string& binary) override {
    void* module = nullptr;
    hip_->load_module(&module, binary.data());
    return module;
  }

  const HipApi* hip_;
  int ordinal_;
  int version_;
};

}  // namespace

Devices find_hip_devices() {
  static const HipApi& api = *new HipApi;
  const int count = count_devices(api);
  int version = 0;
  api.driver_version(&version);
  const RuntimeCompiler compiler = RuntimeCompiler::hiprtc(api.library().path_of("hipInit"));
  Devices devices;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    Properties properties{};
    api.properties(&properties, ordinal);
    DeviceInfo info = describe_device(api, hip_attribute_numbers, ordinal);
    info.driver = fmt::format("HIP {}.{}", version / 10'000'000, version / 100'000 % 100);
    info.architecture = properties.architecture.data();
    devices.push_back(std::make_unique<HipDevice>(api, compiler, info, ordinal, version));
  }
  return devices;
}

}  // namespace headrace::driver
