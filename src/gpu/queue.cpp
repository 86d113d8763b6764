#include "gpu/queue.hpp"

#include <algorithm>
#include <future>
#include <utility>

#include "core/fail.hpp"
#include "core/index_math.hpp"
#include "gpu/band/routines.hpp"
#include "gpu/fill/fills.hpp"
#include "gpu/fused/interpreter.hpp"
#include "gpu/fused/map.hpp"
#include "gpu/fused/reduce.hpp"
#include "gpu/fused/rows.hpp"
#include "gpu/fused/scan.hpp"
#include "gpu/index/routines.hpp"
#include "gpu/level2/routines.hpp"
#include "gpu/matmul/routines.hpp"
#include "gpu/roof.hpp"
#include "gpu/sort/routines.hpp"
#include "gpu/window/window.hpp"
#include "tuning/run.hpp"

namespace headrace::gpu {

GpuQueue::GpuQueue(GpuDevice& device, std::unique_ptr<driver::Stream> stream)
    : device_{&device}, modules_{device.modules()}, stream_{std::move(stream)} {}

detail::Stream& GpuQueue::stream() {
  device_->require_same_process();
  return *stream_;
}

void GpuQueue::prepare(const detail::Product& product) {
  rehearse([&] { run(product); });
}

void GpuQueue::compile_ahead(const std::function<void()>& work) {
  // Of OpenCL's compilers, only NVIDIA's is known to take two programs at once. Oclgrind's crashes.
  if (device_->info().backend == Backend::opencl && device_->dialect().nvidia_architecture == 0)
    return;
  Wanted found;
  wanted_ = &found;
  try {
    rehearse(work);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // The work itself will meet this, as it will a failure to compile.
  }
  wanted_ = nullptr;
  const std::vector<Wanted::value_type> wanted{found.begin(), found.end()};
  if (wanted.size() < 2) return;
  std::atomic<std::size_t> next = 0;
  const auto compile = [&] {
    for (std::size_t k = next++; k < wanted.size(); k = next++)
      device_->module(*modules_, wanted[k].first, wanted[k].second);
  };
  std::vector<std::future<void>> threads(
      std::min<std::size_t>(wanted.size(), std::thread::hardware_concurrency()));
  for (std::future<void>& thread : threads) thread = std::async(compile);
}

void GpuQueue::run(const detail::Product& product) { run_product(*this, product); }
void GpuQueue::run(const detail::Update& update) { run_update(*this, update); }
void GpuQueue::run(const detail::Windowing& windowing) { run_windowing(*this, windowing); }
void GpuQueue::run(const detail::Sorting& problem) { run_sorting(*this, problem); }
void GpuQueue::run(const detail::Searching& problem) { run_searching(*this, problem); }
void GpuQueue::run(const detail::Selection& problem) { run_selection(*this, problem); }
void GpuQueue::run(const detail::Scatter& problem) { run_scatter(*this, problem); }
void GpuQueue::run(const detail::Counting& problem) { run_counting(*this, problem); }
void GpuQueue::run(const detail::MatrixProduct& problem) { run_matrix_product(*this, problem); }
void GpuQueue::run(const detail::BandSolve& problem) { run_band_solve(*this, problem); }
void GpuQueue::run(const detail::Solve& solve) { run_solve(*this, solve); }
void GpuQueue::run(const detail::Conversion& conversion) { run_conversion(*this, conversion); }

template <class Problem>
bool GpuQueue::interpret(const Problem& problem) {
  if (!problem.bound.may_interpret) return false;
  if (!interpreter_) interpreter_ = std::make_shared<Interpreter>(*this);
  return interpreter_->run(problem);
}

void GpuQueue::run(const detail::Mapping& mapping) {
  if (!interpret(mapping)) run_map(*this, mapping);
}

void GpuQueue::run(const detail::Reduction& reduction) {
  if (interpret(reduction)) return;
  run_tuned(*this, Family::reduce, reduction, [&](const Settings& settings) {
    run_reduce(*this, reduction, choose_reduce_policy(*this, reduction, settings));
  });
}

void GpuQueue::run(const detail::Scanning& scanning) {
  if (interpret(scanning)) return;
  run_tuned(*this, Family::scan, scanning, [&](const Settings& settings) {
    run_scan(*this, scanning, choose_scan_policy(*this, scanning, settings));
  });
}

void GpuQueue::run(const detail::RowProgram& program) {
  if (!interpret(program)) run_rows(*this, program);
}

void GpuQueue::run(const detail::RandomFill& fill) {
  run_tuned(*this, Family::computed_fill, fill.units, [&](const Settings& settings) {
    run_fill(*this, fill, choose_computed_fill_policy(*this, fill.units, settings));
  });
}

void GpuQueue::run(const detail::SequenceFill& fill) {
  run_tuned(*this, Family::computed_fill, fill.units, [&](const Settings& settings) {
    run_fill(*this, fill, choose_computed_fill_policy(*this, fill.units, settings));
  });
}

void GpuQueue::run(const detail::BandFill& fill) {
  run_tuned(*this, Family::constant_fill, fill, [&](const Settings& settings) {
    run_fill(*this, fill, choose_band_fill_policy(*this, settings));
  });
}

void GpuQueue::run(const detail::MatrixFill& fill) { run_fill(*this, fill); }

void GpuQueue::run(const detail::RoofPass& pass) {
  run_roof_pass(*this, pass, choose_roof_policy(device_->info(), pass.traffic));
}

const Kernels& GpuQueue::kernels(const Variant& variant, const ir::Program* expression) {
  device_->require_same_process();
  if (const auto known = kernels_.find(variant); known != kernels_.end()) return known->second;
  if (wanted_) {
    static const Kernels& placeholders = *new Kernels(8);
    wanted_->emplace(variant, expression);
    return placeholders;
  }
  const driver::Module& module = device_->module(*modules_, variant, expression);
  Kernels kernels;
  for (const std::string& name : variant.recipe->kernels) kernels.push_back(module.kernel(name));
  return kernels_.emplace(variant, std::move(kernels)).first->second;
}

Policies GpuQueue::policies_for(std::span<const CachePolicy> own, CachePolicy tuned) const {
  Policies policies;
  for (int k = 0; k < std::ssize(own); ++k) policies.set(k, policy_for(own[k], tuned));
  return policies;
}

void GpuQueue::check(const driver::Grid& grid) const {
  const DeviceInfo& info = device_->info();
  if (grid.groups > info.max_grid_size || grid.group_size > info.max_group_size) {
    detail::fail(Error::Kind::unsupported,
                 "the call needs {} groups of {} threads, but {} allows {} of {}", grid.groups,
                 grid.group_size, info.id, info.max_grid_size, info.max_group_size);
  }
}

void GpuQueue::launch_with(const std::shared_ptr<void>& kernel, const driver::Grid& grid,
                           std::span<const driver::Argument> arguments) {
  if (grid.groups == 0) return;
  check(grid);
  if (is_rehearsing_) return;
  const Index max_threads = device_->dialect().max_threads;
  if (max_threads == 0) return stream_->launch(kernel.get(), grid, arguments);

  // Groups wait only for earlier ones, so a grid may be cut into launches that run in order.
  const Index most_groups = std::max<Index>(max_threads / grid.group_size, 1);
  unsigned first_group = 0;
  std::array<driver::Argument, driver::max_arguments> all{driver::Argument::of(first_group)};
  const auto end = std::ranges::copy(arguments, all.begin() + 1).out;
  for (Index first = 0; first < grid.groups; first += most_groups) {
    first_group = static_cast<unsigned>(first);
    stream_->launch(kernel.get(), {std::min(most_groups, grid.groups - first), grid.group_size},
                    {all.begin(), end});
  }
}

int group_size_on(const GpuQueue& queue, int wanted) {
  return static_cast<int>(
      std::min<Index>(wanted, detail::power_of_two_below(queue.device().info().max_group_size)));
}

bool suits_large_groups(const GpuQueue& queue) {
  return queue.device().info().shared_memory_bytes >= (48 << 10);
}

}  // namespace headrace::gpu
