#pragma once

#include <array>
#include <memory>
#include <unordered_map>
#include <vector>

#include "gpu/device.hpp"
#include "problems/backend.hpp"
#include "tuning/space.hpp"

namespace headrace::gpu {

using detail::tuning::Family;
using detail::tuning::Knob;
using detail::tuning::Settings;

class Interpreter;

/// A program's kernels, in its recipe's order.
using Kernels = std::vector<std::shared_ptr<void>>;

class GpuQueue final : public detail::QueueImpl {
 public:
  GpuQueue(GpuDevice& device, std::unique_ptr<driver::Stream> stream);

  detail::Stream& stream() override;
  void prepare(const detail::Product& product) override;
  void compile_ahead(const std::function<void()>& work) override;
  void run(const detail::Product& product) override;
  void run(const detail::Update& update) override;
  void run(const detail::Solve& solve) override;
  void run(const detail::Conversion& conversion) override;
  void run(const detail::Mapping& mapping) override;
  void run(const detail::Reduction& reduction) override;
  void run(const detail::Scanning& scanning) override;
  void run(const detail::RowProgram& program) override;
  void run(const detail::Windowing& windowing) override;
  void run(const detail::RandomFill& fill) override;
  void run(const detail::SequenceFill& fill) override;
  void run(const detail::BandFill& fill) override;
  void run(const detail::MatrixFill& fill) override;
  void run(const detail::RoofPass& pass) override;
  void run(const detail::Sorting& problem) override;
  void run(const detail::Searching& problem) override;
  void run(const detail::Selection& problem) override;
  void run(const detail::Scatter& problem) override;
  void run(const detail::Counting& problem) override;
  void run(const detail::MatrixProduct& problem) override;
  void run(const detail::BandSolve& problem) override;

  const GpuDevice& device() const { return *device_; }

  /// `expression` is the Program that the variant names, if any.
  const Kernels& kernels(const Variant& variant, const ir::Program* expression = nullptr);

  /// The policies of operands that ask for these, with the queue's for those that ask for none.
  Policies policies_for(std::span<const CachePolicy> own,
                        CachePolicy tuned = CachePolicy::standard) const;

  /// Refuses a grid that the device cannot launch.
  void check(const driver::Grid& grid) const;

  /// A dry run of `work`, with no launches. It compiles the kernels and grows the scratch, so work
  /// that writes its output in several steps can fail before the first.
  template <class Work>
  void rehearse(const Work& work) {
    is_rehearsing_ = true;
    const auto end = [](bool* flag) { *flag = false; };
    const std::unique_ptr<bool, decltype(end)> ender{&is_rehearsing_, end};
    work();
  }

  template <class... Args>
  void launch(const std::shared_ptr<void>& kernel, const driver::Grid& grid, const Args&... args) {
    static_assert(sizeof...(Args) < driver::max_arguments);
    const std::array arguments{driver::Argument::of(args)...};
    launch_with(kernel, grid, arguments);
  }

  void launch_with(const std::shared_ptr<void>& kernel, const driver::Grid& grid,
                   std::span<const driver::Argument> arguments);

 private:
  /// Gives false if the problem is left to a compiled kernel.
  template <class Problem>
  bool interpret(const Problem& problem);

  GpuDevice* device_;
  std::shared_ptr<Modules> modules_;
  std::unique_ptr<driver::Stream> stream_;
  std::unordered_map<Variant, Kernels, VariantHash> kernels_;
  std::shared_ptr<Interpreter> interpreter_;  // made on first use
  bool is_rehearsing_ = false;

  /// While compile_ahead() rehearses, the programs that are asked for and not yet loaded.
  using Wanted = std::unordered_map<Variant, const ir::Program*, VariantHash>;
  Wanted* wanted_ = nullptr;
};

/// `wanted`, or the largest power of two that the device allows.
int group_size_on(const GpuQueue& queue, int wanted);

/// Whether local memory has room to spare for the states of 512 or 1024 threads.
bool suits_large_groups(const GpuQueue& queue);

}  // namespace headrace::gpu
