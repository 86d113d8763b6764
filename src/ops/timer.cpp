#include "headrace/timer.hpp"

#include <algorithm>
#include <vector>

#include "core/backend.hpp"
#include "core/fail.hpp"
#include "core/index_math.hpp"

namespace headrace {
namespace {

using detail::roof_block_bytes;
using detail::RoofPass;

Index blocks_in(const View& buffer) { return buffer.memory().bytes / roof_block_bytes; }

/// Filled, because untouched pages are not real memory and zeros may be compressed.
View filled_buffer(Queue& queue, Index bytes) {
  const Index blocks = (bytes - 1) / roof_block_bytes + 1;
  View buffer = queue.allocate(Type::f32, {blocks, roof_block_bytes / size_of(Type::f32)});
  queue.impl().run(RoofPass{Traffic::fill, blocks, nullptr, buffer.memory().handle});
  return buffer;
}

/// Several times the last cache, as no cache replaces its lines in strict order.
Index eviction_bytes(const DeviceInfo& info) {
  const Index last_cache = info.cache_bytes.empty() ? 0 : info.cache_bytes.back();
  return std::min(std::max(Index{256} << 20, 3 * last_cache), info.max_allocation_bytes / 4);
}

}  // namespace

Timer::Timer(const Queue& queue, const TimerOptions& options)
    : queue_{queue}, options_{options}, read_result_{queue_.allocate(Type::f32, {1})} {
  if (options.samples < 1) detail::reject("Timer", "samples = {} is below 1", options.samples);
  if (options.warmups < 0) detail::reject("Timer", "warmups = {} is negative", options.warmups);
}

// Evicts by reading: a write would leave dirty lines for the timed work to flush.
void Timer::evict_caches() {
  if (!eviction_buffer_) {
    eviction_buffer_ = filled_buffer(queue_, eviction_bytes(queue_.device().info()));
  }
  queue_.impl().run(RoofPass{Traffic::read, blocks_in(*eviction_buffer_),
                             eviction_buffer_->memory().handle, read_result_.memory().handle});
}

double Timer::seconds(const std::function<void()>& work) {
  detail::Stream& stream = queue_.impl().stream();
  for (int call = 0; call < options_.warmups; ++call) work();
  if (options_.warm) {
    const double total = stream.time([&] {
      for (int call = 0; call < options_.samples; ++call) work();
    });
    return total / options_.samples;
  }
  std::vector<double> samples(static_cast<std::size_t>(options_.samples));
  for (double& sample : samples) {
    evict_caches();
    sample = stream.time(work);
  }
  std::ranges::sort(samples);
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

double Timer::roof_seconds(Traffic traffic, Index bytes) {
  if (bytes < 1) detail::reject("roof_seconds", "bytes = {} is below 1", bytes);
  const Index buffer_bytes = traffic == Traffic::copy ? bytes - bytes / 2 : bytes;
  const View source = filled_buffer(queue_, buffer_bytes);
  View target = traffic == Traffic::read ? read_result_ : source;
  if (traffic == Traffic::copy) target = filled_buffer(queue_, buffer_bytes);
  const RoofPass pass{traffic, blocks_in(source), source.memory().handle, target.memory().handle};
  return seconds([&] { queue_.impl().run(pass); });
}

}  // namespace headrace
