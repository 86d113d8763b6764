#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "core/backend.hpp"
#include "gpu/disk_cache.hpp"
#include "gpu/driver/driver.hpp"
#include "gpu/program.hpp"

namespace headrace::gpu {

/// A device behind a driver, with the programs compiled for it so far.
class GpuDevice final : public detail::DeviceImpl {
 public:
  GpuDevice(std::unique_ptr<driver::Device> driver, const driver::Dialect& dialect,
            DiskCache disk_cache);

  std::shared_ptr<detail::QueueImpl> make_queue() override;
  std::shared_ptr<detail::QueueImpl> borrow_queue(void* stream) override;
  CacheEffect effect_of(CachePolicy policy) const override;

  const driver::Dialect& dialect() const { return dialect_; }

  /// From memory, else from disk, else compiled now. Threads wait only for the same program.
  const driver::Module& module(const Variant& variant, const expr::Program* expression);

 private:
  struct Slot {
    std::mutex mutex;
    std::unique_ptr<driver::Module> module;
  };

  std::unique_ptr<driver::Module> build(const Variant& variant, const expr::Program* expression);

  std::unique_ptr<driver::Device> driver_;
  driver::Dialect dialect_;
  DiskCache disk_cache_;
  std::mutex slots_mutex_;
  std::unordered_map<Variant, Slot, VariantHash> slots_;
};

/// At least one device, or an Error that says why there is none.
std::vector<std::unique_ptr<detail::DeviceImpl>> find_devices(Backend backend);

}  // namespace headrace::gpu
