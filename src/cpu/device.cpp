#include "cpu/device.hpp"

#include <sys/mman.h>

#include <array>
#include <cstdlib>
#include <cstring>

#include "core/fail.hpp"
#include "core/index_math.hpp"
#include "cpu/band/routines.hpp"
#include "cpu/fill/fills.hpp"
#include "cpu/fused/executor.hpp"
#include "cpu/fused/rows.hpp"
#include "cpu/host_info.hpp"
#include "cpu/index/routines.hpp"
#include "cpu/level2/conversion.hpp"
#include "cpu/level2/product.hpp"
#include "cpu/level2/solve.hpp"
#include "cpu/level2/update.hpp"
#include "cpu/matmul/routines.hpp"
#include "cpu/operands.hpp"
#include "cpu/roof.hpp"
#include "cpu/sort/routines.hpp"
#include "cpu/window/window.hpp"
#include "tuning/run.hpp"

namespace headrace::cpu {
namespace {

using detail::tuning::Family;
using detail::tuning::Settings;

/// Work on the CPU is done by the time its call returns.
class HostStream final : public detail::Stream {
 public:
  std::shared_ptr<void> allocate(Index bytes) override {
    // With small pages the prefetcher stops, and the TLB misses, every 4 KiB.
    constexpr Index huge_page = Index{2} << 20;
    const Index alignment = bytes >= 2 * huge_page ? huge_page : 128;
    const auto size = static_cast<std::size_t>(detail::round_up(bytes, alignment));
    void* const memory = std::aligned_alloc(static_cast<std::size_t>(alignment), size);
    if (!memory)
      detail::fail(Error::Kind::out_of_memory, "the host cannot allocate {} bytes", bytes);
    if (alignment == huge_page) madvise(memory, size, MADV_HUGEPAGE);
    return {memory, std::free};
  }

  void upload(std::span<const std::byte> source, detail::Address target) override {
    std::memmove(pointer_to<std::byte>(target), source.data(), source.size());
  }

  void download(detail::Address source, std::span<std::byte> target) override {
    std::memmove(target.data(), pointer_to<std::byte>(source), target.size());
  }

  void wait() override {}

  double time(const std::function<void()>& work) override { return time_on_host(work); }

  void* native_handle() const override { return nullptr; }
};

class HostQueue final : public detail::QueueImpl {
 public:
  detail::Stream& stream() override { return stream_; }
  void run(const detail::Product& product) override {
    run_product(*this, kernels_for(product.type), product);
  }
  void run(const detail::Update& update) override {
    run_update(*this, kernels_for(update.type), update);
  }
  void run(const detail::Solve& solve) override {
    run_solve(*this, kernels_for(solve.type), solve);
  }
  void run(const detail::Conversion& conversion) override { run_conversion(conversion); }
  void run(const detail::Mapping& mapping) override {
    run_tuned(*this, Family::map, mapping,
              [&](const Settings& settings) { run_mapping(executor_with(settings), mapping); });
  }
  void run(const detail::Reduction& reduction) override {
    run_reduction(executor_with({}), reduction);
  }
  void run(const detail::Scanning& scanning) override { run_scanning(executor_with({}), scanning); }
  void run(const detail::RowSteps& steps) override { row_runner_.run(steps); }
  void run(const detail::RandomFill& fill) override { compute(fill); }
  void run(const detail::SequenceFill& fill) override { compute(fill); }
  void run(const detail::BandFill& fill) override {
    run_tuned(*this, Family::constant_fill, fill, [&](const Settings& settings) {
      run_fill(fill, policy_for(fill.target.policy, settings.cache));
    });
  }
  void run(const detail::MatrixFill& fill) override { run_fill(fill); }
  void run(const detail::Sorting& problem) override {
    run_sorting(*this, executor_with({}), problem);
  }
  void run(const detail::Searching& problem) override {
    run_searching(*this, executor_with({}), problem);
  }
  void run(const detail::Selection& problem) override {
    run_selection(*this, executor_with({}), problem);
  }
  void run(const detail::Gather& problem) override { run_gather(executor_with({}), problem); }
  void run(const detail::Scatter& problem) override {
    run_scatter(*this, executor_with({}), problem);
  }
  void run(const detail::Counting& problem) override {
    run_counting(*this, executor_with({}), problem);
  }
  void run(const detail::MatrixProduct& problem) override {
    run_matrix_product(*this, executor_with({}), problem);
  }
  void run(const detail::BandSolve& problem) override {
    run_band_solve(*this, executor_with({}), problem);
  }
  void run(const detail::RoofPass& pass) override { run_roof_pass(pass); }
  void run(const detail::Windowing& windowing) override { run_windowing(*this, windowing); }

 private:
  void compute(const auto& fill) const {
    run_tuned(*this, Family::computed_fill, fill.units, [&](const Settings& settings) {
      run_fill(fill, policy_for(fill.units.target.policy, settings.cache));
    });
  }

  fused::Executor& executor_with(const Settings& settings) {
    executor_.set_usual_policy(policy_for(CachePolicy::standard, settings.cache));
    return executor_;
  }

  const Kernels& kernels_for(Type type) const { return kernels_[static_cast<std::size_t>(type)]; }

  HostStream stream_;
  fused::Executor executor_;
  fused::RowRunner row_runner_;
  std::array<Kernels, 6> kernels_{Kernels{Type::f32}, Kernels{Type::f64}, Kernels{Type::c32},
                                  Kernels{Type::c64}, Kernels{Type::f16}, Kernels{Type::bf16}};
};

class HostDevice final : public detail::DeviceImpl {
 public:
  HostDevice() : DeviceImpl{describe_host()} {}
  std::shared_ptr<detail::QueueImpl> make_queue() override { return std::make_shared<HostQueue>(); }

  CacheEffect effect_of(CachePolicy policy) const override {
    constexpr std::string_view streamed = "non-temporal in maps and fills";
    switch (policy) {
      case CachePolicy::standard: return {"plain", "non-temporal in maps and fills over 24 MiB"};
      case CachePolicy::streaming: return {"non-temporal prefetch in maps", streamed};
      case CachePolicy::bypass_l1: return {"prefetch to L2 in maps", ""};
      case CachePolicy::write_through: return {"", streamed};
      default: return {"", "plain at any size"};
    }
  }
};

}  // namespace

std::unique_ptr<detail::DeviceImpl> make_device() { return std::make_unique<HostDevice>(); }

}  // namespace headrace::cpu
