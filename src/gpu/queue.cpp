#include "gpu/queue.hpp"

#include <utility>

#include "core/fail.hpp"
#include "gpu/roof.hpp"
#include "gpu/tile_product.hpp"

namespace headrace::gpu {

GpuQueue::GpuQueue(GpuDevice& device, std::unique_ptr<driver::Stream> stream)
    : device_{&device}, stream_{std::move(stream)} {}

void GpuQueue::run(const detail::Product& product) {
  run_tile_product(*this, product,
                   choose_tile_policy(device_->info(), device_->dialect(), product));
}

void GpuQueue::run(const detail::RoofPass& pass) {
  run_roof_pass(*this, pass, choose_roof_policy(device_->info(), pass.traffic));
}

void GpuQueue::run(const detail::Update& /*problem*/) {
  detail::fail(Error::Kind::unsupported, "rank_update runs on the CPU only");
}

void GpuQueue::run(const detail::Solve& /*problem*/) {
  detail::fail(Error::Kind::unsupported, "solve runs on the CPU only");
}

void GpuQueue::run(const detail::Conversion& /*problem*/) {
  detail::fail(Error::Kind::unsupported, "convert runs on the CPU only");
}

const Kernels& GpuQueue::kernels(const Variant& variant) {
  if (const auto known = kernels_.find(variant); known != kernels_.end()) return known->second;
  const driver::Module& module = device_->module(variant);
  Kernels kernels;
  for (const std::string& name : variant.recipe->kernels) kernels.push_back(module.kernel(name));
  return kernels_.emplace(variant, std::move(kernels)).first->second;
}

void GpuQueue::check(const driver::Grid& grid) const {
  const DeviceInfo& info = device_->info();
  if (grid.groups > info.max_grid_size || grid.group_size > info.max_group_size) {
    detail::fail(Error::Kind::unsupported,
                 "the call needs {} groups of {} threads, but {} allows {} of {}", grid.groups,
                 grid.group_size, info.id, info.max_grid_size, info.max_group_size);
  }
}

}  // namespace headrace::gpu
