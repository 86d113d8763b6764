#include "support/compile_only_device.hpp"
#include "core/type.hpp"

#include <atomic>
#include <cstdint>
#include <utility>

#include "headrace/error.hpp"

namespace headrace::testing {
namespace {

/// Relaxed, so that it orders no threads and hides no race.
template <class T>
T count(T& total, T more = 1) {
  return std::atomic_ref{total}.fetch_add(more, std::memory_order_relaxed) + more;
}

class IdleModule final : public driver::Module {
 public:
  explicit IdleModule(std::string binary) : binary_{std::move(binary)} {}
  std::shared_ptr<void> kernel(const std::string& /*name*/) const override { return nullptr; }
  std::string binary() const override { return binary_; }

 private:
  std::string binary_;
};

class IdleStream final : public driver::Stream {
 public:
  explicit IdleStream(DriverLog& log) : log_{&log} {}

  std::shared_ptr<void> allocate(Index /*bytes*/) override {
    if (log_->is_out_of_memory) throw Error{Error::Kind::out_of_memory, "the device is full"};
    const std::intptr_t address = std::intptr_t{count(log_->allocations)} << 40;
    return {reinterpret_cast<void*>(address), [](void*) {}};  // NOLINT(performance-no-int-to-ptr)
  }
  void upload(std::span<const std::byte> /*source*/, detail::Address /*target*/) override {
    wait();
  }
  void download(detail::Address /*source*/, std::span<std::byte> /*target*/) override { wait(); }
  void wait() override { count(log_->waits); }
  double time(const std::function<void()>& work) override {
    work();
    return 1;
  }
  void* native_handle() const override { return nullptr; }
  void launch(void* /*kernel*/, const driver::Grid& grid,
              std::span<const driver::Argument> /*arguments*/) override {
    count(log_->launches);
    count(log_->groups, grid.groups);
  }

 private:
  DriverLog* log_;
};

class IdleDevice final : public driver::Device {
 public:
  IdleDevice(const driver::Dialect& dialect, Compile compile, DriverLog& log)
      : dialect_{dialect}, compile_{std::move(compile)}, log_{&log} {}

  DeviceInfo info() const override {
    DeviceInfo info;
    info.id = "idle";
    info.backend = Backend::cuda;
    info.is_gpu = true;
    info.memory_bytes = info.max_allocation_bytes = Index{80} << 30;
    info.compute_units = 132;
    info.compute_capability = {dialect_.nvidia_architecture / 100, 0};
    info.max_grid_size = INT32_MAX;
    info.max_group_size = 1024;
    info.shared_memory_bytes = 48 << 10;
    info.types = detail::device_types(true);
    return info;
  }
  driver::Dialect dialect() const override { return dialect_; }
  std::string compiler_identity() const override { return "idle"; }
  std::unique_ptr<driver::Module> compile(const std::string& source) override {
    count(log_->compiles);
    return std::make_unique<IdleModule>(compile_(source));
  }
  std::unique_ptr<driver::Module> load(const std::string& binary) override {
    count(log_->loads);
    return std::make_unique<IdleModule>(binary);
  }
  std::unique_ptr<driver::Stream> make_stream() override {
    return std::make_unique<IdleStream>(*log_);
  }

 private:
  driver::Dialect dialect_;
  Compile compile_;
  DriverLog* log_;
};

}  // namespace

std::unique_ptr<gpu::GpuDevice> compile_only_device(const driver::Dialect& dialect, Compile compile,
                                                    const gpu::DiskCache& cache, DriverLog& log) {
  return std::make_unique<gpu::GpuDevice>(
      std::make_unique<IdleDevice>(dialect, std::move(compile), log), dialect, cache);
}

}  // namespace headrace::testing
