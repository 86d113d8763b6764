#include "headrace/queue.hpp"

#include <algorithm>
#include <utility>

#include "core/cache_policy.hpp"
#include "core/environment.hpp"
#include "core/extents.hpp"
#include "core/fail.hpp"
#include "ops/deferred_work.hpp"
#include "ops/operands.hpp"
#include "problems/backend.hpp"
#include "tuning/table.hpp"

namespace headrace {
namespace {

void check_transfer(std::string_view operation, std::string_view name, const View& view,
                    Device device, std::size_t host_bytes) {
  ops::require_on_device(operation, name, view, device);
  if (!view.is_contiguous()) {
    detail::reject(operation, "{} has strides {}, but must be contiguous", name,
                   detail::to_string(view.strides()));
  }
  const auto bytes = static_cast<std::size_t>(view.size() * size_of(view.type()));
  if (bytes != host_bytes) {
    detail::reject(operation, "{} has {} bytes, but the host memory has {}", name, bytes,
                   host_bytes);
  }
}

CachePolicy policy_of_process() {
  const std::string name = detail::environment_variable("HEADRACE_CACHE_POLICY");
  try {
    return name.empty() ? CachePolicy::standard : cache_policy_named(name);
  } catch (const Error& error) {
    detail::fail(error.kind(), "HEADRACE_CACHE_POLICY: {}", error.what());
  }
}

}  // namespace

Queue::Queue(Device device) : Queue{device, device.impl().make_queue()} {}

Queue::Queue(Device device, std::shared_ptr<detail::QueueImpl> impl)
    : device_{device}, impl_{std::move(impl)} {
  impl_->memory_cache = &device.impl().memory_cache;
  impl_->cache_policy = policy_of_process();
  detail::tuning::use_table(*this, device.impl().tuning_table());
}

Queue Queue::borrow(Device device, void* stream) {
  std::shared_ptr<detail::QueueImpl> impl = device.impl().borrow_queue(stream);
  if (!impl) {
    detail::fail(Error::Kind::unsupported, "Queue::borrow: device = {} {}", device.info().id,
                 device.info().backend == Backend::cpu
                     ? "has no streams"
                     : "has another context than the stream: use opencl::borrow");
  }
  return {device, std::move(impl)};
}

void Queue::wait() {
  ops::deferred_work.start();
  impl_->stream().wait();
}

void Queue::wait_for(const Queue& other) {
  if (other.impl_ == impl_) return;
  ops::deferred_work.start();
  detail::Stream& earlier = other.impl_->stream();
  other.device_ == device_ ? impl_->stream().wait_for(earlier) : earlier.wait();
}

View Queue::allocate(Type type, const Extents& shape) {
  const Index bytes = detail::allocatable_bytes(device_.info(), type, shape);
  const std::shared_ptr<void> owner = impl_->allocate(bytes);
  return {Memory{device_, owner.get(), bytes, false, owner}, type, 0, shape,
          detail::contiguous_strides(shape)};
}

void Queue::upload(std::span<const std::byte> source, const View& target) {
  check_transfer("upload", "target", target, device_, source.size());
  ops::require_writable("upload", "target", target);
  if (!source.empty()) impl_->stream().upload(source, ops::address_of(target));
}

void Queue::download(const View& source, std::span<std::byte> target) {
  check_transfer("download", "source", source, device_, target.size());
  if (!target.empty()) impl_->stream().download(ops::address_of(source), target);
}

CachePolicy Queue::cache_policy() const { return impl_->cache_policy; }

void Queue::set_cache_policy(CachePolicy policy) {
  detail::require_cache_policy("set_cache_policy", policy);
  impl_->cache_policy = policy;
}

Index Queue::scratch_bytes() const { return impl_->scratch_bytes(); }

void* Queue::native_handle() const { return impl_->stream().native_handle(); }

}  // namespace headrace
