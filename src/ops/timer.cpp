#include "headrace/timer.hpp"

#include <algorithm>
#include <vector>

#include "core/fail.hpp"
#include "core/index_math.hpp"
#include "ops/deferred_work.hpp"
#include "problems/backend.hpp"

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

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace

Timer::Timer(const Queue& queue, const TimerOptions& options)
    : queue_{queue}, options_{options}, read_result_{queue_.allocate(Type::f32, {1})} {
  if (options.samples < 1) detail::reject("Timer", "samples = {} is below 1", options.samples);
  if (options.warmups < 0) detail::reject("Timer", "warmups = {} is negative", options.warmups);
}

// Evicts by reading: a write would leave dirty lines for the timed work to flush.
void Timer::evict_caches(int extra_launches) {
  if (!eviction_buffer_) {
    eviction_buffer_ = filled_buffer(queue_, eviction_bytes(queue_.device().info()));
  }
  for (int left = extra_launches; left >= 0; --left) {
    queue_.impl().run(RoofPass{Traffic::read, left > 0 ? 1 : blocks_in(*eviction_buffer_),
                               eviction_buffer_->memory().handle, read_result_.memory().handle});
  }
}

double Timer::seconds(const Work& work) { return compare({work}).front(); }

std::vector<double> Timer::compare(const std::vector<Work>& works) {
  detail::Stream& stream = queue_.impl().stream();
  std::vector<std::vector<double>> samples(works.size());
  const ops::DeferredWork& deferred = ops::deferred_work;
  const auto run = [&](std::size_t k) {
    works[k]();
    deferred.start();
  };
  deferred.start();
  for (std::size_t k = 0; k < works.size(); ++k) {
    for (int call = 0; call < options_.warmups; ++call) run(k);
    if (!options_.warm) continue;
    const double total = stream.time([&] {
      for (int call = 0; call < options_.samples; ++call) run(k);
    });
    samples[k].push_back(total / options_.samples);
  }
  for (int round = 0; !options_.warm && round < options_.samples; ++round) {
    for (std::size_t k = 0; k < works.size(); ++k) {
      // A driver may delay every fourth launch. Varying the number of launches keeps that from
      // always hitting the same work.
      evict_caches(k == 0 ? round % 4 : 0);
      samples[k].push_back(stream.time([&] { run(k); }));
    }
  }
  std::vector<double> medians(works.size());
  std::ranges::transform(samples, medians.begin(), median);
  return medians;
}

Timer::Work Timer::roof(Traffic traffic, Index bytes) {
  if (bytes < 1) detail::reject("roof", "bytes = {} is below 1", bytes);
  const Index buffer_bytes = traffic == Traffic::copy ? bytes - bytes / 2 : bytes;
  const View source = filled_buffer(queue_, buffer_bytes);
  View target = traffic == Traffic::read ? read_result_ : source;
  if (traffic == Traffic::copy) target = filled_buffer(queue_, buffer_bytes);
  return [queue = queue_, traffic, source, target] {
    queue.impl().run(
        RoofPass{traffic, blocks_in(source), source.memory().handle, target.memory().handle});
  };
}

Timer::Work Timer::reread(Index set_bytes, Index passes) {
  if (set_bytes < 1 || set_bytes % detail::reread_unit_bytes != 0)
    detail::reject("reread", "set_bytes = {} is not a positive multiple of 16 KiB", set_bytes);
  if (passes < 1 || (detail::Checked{set_bytes} * passes).overflowed)
    detail::reject("reread", "passes = {} is below 1, or overflows the count of bytes", passes);
  return [queue = queue_, source = filled_buffer(queue_, set_bytes), found = read_result_, passes] {
    queue.impl().run(RoofPass{Traffic::read, blocks_in(source), source.memory().handle,
                              found.memory().handle, passes});
  };
}

}  // namespace headrace
