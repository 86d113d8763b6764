#include "gpu/driver/module_api.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "core/fail.hpp"
#include "core/fork.hpp"
#include "core/type.hpp"

namespace headrace::driver {
namespace {

// The same in both APIs.
constexpr int out_of_memory_status = 2;
constexpr int capture_is_active = 1;
constexpr unsigned non_blocking_stream = 1;
constexpr unsigned event_with_no_time = 2;

/// Owns a handle. A forked child, in which the driver may hang, does not release it.
template <class Release>
std::shared_ptr<void> own(void* handle, Release release) {
  return {handle, [release, generation = detail::Forks::generation()](void* owned) {
            try {
              if (generation == detail::Forks::generation()) release(owned);
            } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
              // The driver has shut down, and has taken the handle with it.
            }
          }};
}

std::shared_ptr<void> own(ModuleDevice& device, void* handle,
                          const ModuleApi::Function<void*>& destroy) {
  return own(handle, [&device, &destroy](void* owned) {
    const Current current{device};
    destroy.unchecked(owned);
  });
}

class LoadedModule final : public Module {
 public:
  LoadedModule(ModuleDevice& device, void* handle, std::string binary)
      : device_{&device},
        handle_{own(device, handle, device.api().unload)},
        binary_{std::move(binary)} {}

  std::shared_ptr<void> kernel(const std::string& name) const override {
    const Current current{*device_};
    const OutsideCapture outside{device_->api()};
    void* function = nullptr;
    device_->api().find_kernel(&function, handle_.get(), name.c_str());
    return {handle_, function};
  }

  std::string binary() const override { return binary_; }

 private:
  ModuleDevice* device_;
  std::shared_ptr<void> handle_;
  std::string binary_;
};

class ModuleStream final : public Stream {
 public:
  ModuleStream(ModuleDevice& device, std::shared_ptr<void> stream)
      : device_{&device}, api_{&device.api()}, stream_{std::move(stream)} {}

  std::shared_ptr<void> allocate(Index bytes) override {
    const Current current{*device_};
    const DeviceMemory::Block block = device_->memory().allocate(bytes);
    return own(block.memory, [device = device_, block](void*) { device->memory().release(block); });
  }

  bool is_capturing() override { return current_capture().has_value(); }

  std::weak_ptr<void> captured_graph() override {
    const std::optional<Capture> capture = current_capture();
    if (!capture) return {};
    if (capture->id != watched_capture_ || watched_graph_.expired()) {
      const Current current{*device_};
      const auto token = std::make_shared<char>();
      give_to_graph(*device_, capture->graph, token);
      watched_graph_ = token;
      watched_capture_ = capture->id;
    }
    return watched_graph_;
  }

  void free_released_memory() override { device_->memory().free_released_blocks(); }

  void* scratch_for_capture(Index bytes) override {
    const std::optional<Capture> capture = current_capture();
    if (!capture) return nullptr;
    if (capture->id != capture_ || !capture_scratch_.memory || capture_scratch_.bytes < bytes) {
      const Current current{*device_};
      capture_scratch_ = device_->graph_memory().lend(*device_, capture->graph, bytes);
      capture_ = capture->id;
    }
    return capture_scratch_.memory;
  }

  void upload(std::span<const std::byte> source, detail::Address target) override {
    require_no_capture("upload");
    const Current current{*device_};
    api_->upload(pointer_to(target), source.data(), source.size(), stream_.get());
    api_->wait_for_stream(stream_.get());
  }

  void download(detail::Address source, std::span<std::byte> target) override {
    require_no_capture("download");
    const Current current{*device_};
    api_->download(target.data(), pointer_to(source), target.size(), stream_.get());
    api_->wait_for_stream(stream_.get());
  }

  void wait() override {
    require_no_capture("wait");
    const Current current{*device_};
    api_->wait_for_stream(stream_.get());
  }

  void wait_for(detail::Stream& earlier) override {
    const Current current{*device_};
    // A graph cannot depend on work outside it, so that work ends first.
    if (is_capturing() && !earlier.is_capturing()) {
      const OutsideCapture outside{*api_};
      return earlier.wait();
    }
    const std::shared_ptr<void> event = make_event(event_with_no_time);
    api_->record_event(event.get(), earlier.native_handle());
    api_->wait_for_event(stream_.get(), event.get(), 0);
  }

  // The device is current during `work`, so a vendor's library called there finds it too.
  double time(const std::function<void()>& work) override {
    require_no_capture("Timer");
    const Current current{*device_};
    const std::shared_ptr<void> start = make_event();
    const std::shared_ptr<void> stop = make_event();
    api_->record_event(start.get(), stream_.get());
    work();
    api_->record_event(stop.get(), stream_.get());
    api_->wait_for_stream(stream_.get());
    float milliseconds = 0;
    api_->elapsed_ms(&milliseconds, start.get(), stop.get());
    return milliseconds / 1e3;
  }

  void launch(void* kernel, const Grid& grid, std::span<const Argument> arguments) override {
    std::array<void*, max_arguments> values{};
    std::ranges::transform(arguments, values.begin(),
                           [](Argument argument) { return const_cast<void*>(argument.value); });
    const Current current{*device_};
    device_->launch(kernel, grid, stream_.get(), values.data());
  }

  bool multiply(const detail::Gemm& gemm, const Scratch& scratch) override {
    return device_->blas().multiply(stream_.get(), gemm, scratch);
  }

  void* native_handle() const override { return stream_.get(); }

 private:
  struct Capture {
    std::uint64_t id = 0;
    void* graph = nullptr;
  };

  std::optional<Capture> current_capture() {
    if (!stream_) return std::nullopt;  // the null stream cannot be captured
    const Current current{*device_};
    int status = 0;
    Capture capture;
    api_->capture_info(stream_.get(), &status, &capture.id, &capture.graph, nullptr, nullptr);
    if (status != capture_is_active) return std::nullopt;
    return capture;
  }

  /// The driver would fail too, but would end the capture.
  void require_no_capture(std::string_view operation) {
    if (!is_capturing()) return;
    detail::fail(Error::Kind::unsupported,
                 "{}: the host cannot wait for a stream that is capturing a graph: do this before "
                 "or after the capture",
                 operation);
  }

  std::shared_ptr<void> make_event(unsigned flags = 0) {
    void* event = nullptr;
    api_->create_event(&event, flags);
    return own(*device_, event, api_->destroy_event);
  }

  ModuleDevice* device_;
  const ModuleApi* api_;
  std::shared_ptr<void> stream_;
  std::uint64_t capture_ = 0;
  DeviceMemory::Block capture_scratch_;
  std::uint64_t watched_capture_ = 0;
  std::weak_ptr<void> watched_graph_;
};

}  // namespace

ModuleApi::ModuleApi(Backend backend, detail::SharedLibrary library, Describe describe)
    : backend_{backend}, library_{std::move(library)}, describe_{std::move(describe)} {}

void ModuleApi::fail(const char* function, int status) const {
  const char* text = describe_(library_, status);
  detail::fail(status == out_of_memory_status ? Error::Kind::out_of_memory : Error::Kind::driver,
               "{} failed: {} (error {})", function, text ? text : "unknown cause", status);
}

ModuleDevice::ModuleDevice(const ModuleApi& api, RuntimeCompiler compiler, DeviceInfo info)
    : api_{&api},
      compiler_{std::move(compiler)},
      info_{std::move(info)},
      memory_{*this, info_.memory_bytes} {
  info_.driver += ", " + compiler_.version();
}

std::string ModuleDevice::compiler_identity() const {
  return fmt::format("{} {}", info_.driver, fmt::join(compiler_.options(info_.architecture), " "));
}

std::unique_ptr<Module> ModuleDevice::compile(const std::string& source) {
  return load(compiler_.compile(source, info_.architecture));
}

std::unique_ptr<Module> ModuleDevice::load(const std::string& binary) {
  const Current current{*this};
  const OutsideCapture outside{*api_};
  return std::make_unique<LoadedModule>(*this, load_module(binary), binary);
}

std::unique_ptr<Stream> ModuleDevice::make_stream() {
  const Current current{*this};
  void* stream = nullptr;
  api_->create_stream(&stream, non_blocking_stream);
  return std::make_unique<ModuleStream>(*this, own(*this, stream, api_->destroy_stream));
}

std::unique_ptr<Stream> ModuleDevice::borrow_stream(void* handle) {
  return std::make_unique<ModuleStream>(*this, std::shared_ptr<void>{handle, [](void*) {}});
}

void ModuleDevice::launch(void* kernel, const Grid& grid, void* stream, void** arguments) {
  api_->launch(kernel, static_cast<unsigned>(grid.groups), 1, 1,
               static_cast<unsigned>(grid.group_size), 1, 1, 0, stream, arguments, nullptr);
}

int count_devices(const ModuleApi& api) {
  int count = 0;
  try {
    api.init(0);
    api.device_count(&count);
  } catch (const Error& error) {
    detail::fail(Error::Kind::unavailable, "the driver finds no usable device: {}", error.what());
  }
  if (count == 0) detail::fail(Error::Kind::unavailable, "the driver finds no device");
  return count;
}

DeviceInfo describe_device(const ModuleApi& api, const AttributeNumbers& numbers, int ordinal) {
  const auto attribute = [&](int number) {
    int value = 0;
    api.device_attribute(&value, number, ordinal);
    return value;
  };
  std::array<char, 256> name{};
  api.device_name(name.data(), name.size() - 1, ordinal);
  std::size_t memory = 0;
  api.device_memory(&memory, ordinal);

  DeviceInfo info;
  info.id = fmt::format("{}:{}", name_of(api.backend()), ordinal);
  info.name = name.data();
  info.vendor = api.backend() == Backend::cuda ? "NVIDIA" : "AMD";
  info.backend = api.backend();
  info.is_gpu = true;
  info.compute_capability = {attribute(numbers.capability_major),
                             attribute(numbers.capability_minor)};
  info.memory_bytes = info.max_allocation_bytes = static_cast<Index>(memory);
  info.clock_mhz = attribute(numbers.clock_khz) / 1000;
  info.compute_units = attribute(numbers.compute_units);
  info.max_grid_size = attribute(numbers.max_grid_size);
  info.max_group_size = attribute(numbers.max_group_size);
  info.shared_memory_bytes = attribute(numbers.shared_memory_bytes);
  info.warp_width = attribute(numbers.warp_width);
  info.cache_bytes = {attribute(numbers.l2_bytes)};
  info.types = detail::device_types(true);
  return info;
}

}  // namespace headrace::driver
