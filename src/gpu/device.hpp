#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "core/fork.hpp"
#include "gpu/disk_cache.hpp"
#include "gpu/driver/driver.hpp"
#include "gpu/program.hpp"
#include "problems/backend.hpp"

namespace headrace::gpu {

/// The programs compiled for a device so far.
struct Modules {
  struct Slot {
    std::mutex mutex;
    std::unique_ptr<driver::Module> module;
  };

  std::mutex mutex;
  std::unordered_map<Variant, Slot, VariantHash> slots;
};

/// `opened` names the device or the back end that the parent process opened.
[[noreturn]] void refuse_forked_child(std::string_view opened);

/// A device behind a driver.
class GpuDevice final : public detail::DeviceImpl {
 public:
  GpuDevice(std::unique_ptr<driver::Device> driver, const driver::Dialect& dialect,
            DiskCache disk_cache);

  std::shared_ptr<detail::QueueImpl> make_queue() override;
  std::shared_ptr<detail::QueueImpl> borrow_queue(void* stream) override;
  CacheEffect effect_of(CachePolicy policy) const override;

  const driver::Dialect& dialect() const { return dialect_; }

  /// Refuses a forked child. It lacks the driver's threads, and would wait for them for ever.
  void require_same_process() const {
    if (generation_ != detail::Forks::generation()) refuse_forked_child(info().id);
  }

  /// The compiled programs, for a queue to hold. Those of a borrowed context end with its last
  /// queue.
  std::shared_ptr<Modules> modules();

  /// From memory, else from disk, else compiled now. Threads wait only for the same program.
  const driver::Module& module(Modules& modules, const Variant& variant,
                               const ir::Program* expression);

 private:
  std::unique_ptr<driver::Module> build(const Variant& variant, const ir::Program* expression);

  std::unique_ptr<driver::Device> driver_;
  driver::Dialect dialect_;
  DiskCache disk_cache_;
  int generation_ = detail::Forks::generation();
  std::mutex modules_mutex_;
  std::shared_ptr<Modules> kept_modules_;
  std::weak_ptr<Modules> modules_;
};

/// With the driver's own dialect, and the user's kernel cache.
std::unique_ptr<GpuDevice> make_device(std::unique_ptr<driver::Device> driver);

/// At least one device, or an Error that says why there is none.
std::vector<std::unique_ptr<detail::DeviceImpl>> find_devices(Backend backend);

}  // namespace headrace::gpu
