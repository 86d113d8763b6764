#include "gpu/device.hpp"

#include <utility>

#include "core/fail.hpp"
#include "gpu/queue.hpp"

namespace headrace::gpu {

void refuse_forked_child(std::string_view opened) {
  detail::fail(Error::Kind::unavailable,
               "{} was opened before this process was forked, and its driver does not survive a "
               "fork: use the CPU here, or start the process with exec (in Python, by 'spawn')",
               opened);
}

GpuDevice::GpuDevice(std::unique_ptr<driver::Device> driver, const driver::Dialect& dialect,
                     DiskCache disk_cache)
    : DeviceImpl{driver->info()},
      driver_{std::move(driver)},
      dialect_{dialect},
      disk_cache_{std::move(disk_cache)} {}

std::shared_ptr<detail::QueueImpl> GpuDevice::make_queue() {
  require_same_process();
  return std::make_shared<GpuQueue>(*this, driver_->make_stream());
}

std::shared_ptr<detail::QueueImpl> GpuDevice::borrow_queue(void* stream) {
  require_same_process();
  std::unique_ptr<driver::Stream> borrowed = driver_->borrow_stream(stream);
  return borrowed ? std::make_shared<GpuQueue>(*this, std::move(borrowed)) : nullptr;
}

CacheEffect GpuDevice::effect_of(CachePolicy policy) const {
  return gpu::effect_of(policy, dialect_.hints, info());
}

std::shared_ptr<Modules> GpuDevice::modules() {
  const std::scoped_lock lock{modules_mutex_};
  std::shared_ptr<Modules> modules = modules_.lock();
  if (!modules) modules_ = modules = std::make_shared<Modules>();
  if (!driver_->is_borrowed()) kept_modules_ = modules;
  return modules;
}

const driver::Module& GpuDevice::module(Modules& modules, const Variant& variant,
                                        const ir::Program* expression) {
  std::unique_lock slots_lock{modules.mutex};
  Modules::Slot& slot = modules.slots[variant];
  slots_lock.unlock();
  const std::scoped_lock lock{slot.mutex};
  if (!slot.module) slot.module = build(variant, expression);
  return *slot.module;
}

std::unique_ptr<driver::Module> GpuDevice::build(const Variant& variant,
                                                 const ir::Program* expression) {
  const std::string source = program_source(variant, dialect_, expression);
  const std::string key = driver_->compiler_identity() + '\n' + source;
  if (const auto binary = disk_cache_.read(key)) {
    try {
      return driver_->load(*binary);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // A driver can change and keep its version string, and then refuse the binary. Compiling
      // replaces the entry.
    }
  }
  std::unique_ptr<driver::Module> module = driver_->compile(source);
  disk_cache_.write(key, module->binary());
  return module;
}

std::unique_ptr<GpuDevice> make_device(std::unique_ptr<driver::Device> driver) {
  const driver::Dialect dialect = driver->dialect();
  return std::make_unique<GpuDevice>(std::move(driver), dialect,
                                     DiskCache{DiskCache::default_folder()});
}

std::vector<std::unique_ptr<detail::DeviceImpl>> find_devices(Backend backend) {
  driver::Devices found = backend == Backend::cuda  ? driver::find_cuda_devices()
                          : backend == Backend::hip ? driver::find_hip_devices()
                                                    : driver::find_opencl_devices();
  std::vector<std::unique_ptr<detail::DeviceImpl>> devices;
  for (auto& device : found) devices.push_back(make_device(std::move(device)));
  return devices;
}

}  // namespace headrace::gpu
