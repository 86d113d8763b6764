#include "runtime/pool.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>

#include "core/index_math.hpp"
#include "headrace/runtime.hpp"

namespace headrace::runtime {
namespace {

constexpr Index huge_page = Index{2} << 20;

/// Smaller blocks of the host are not offered to the system.
constexpr Index large_bytes = Index{64} << 20;

/// Sizes within an eighth of each other share a class. Large ones waste at most a huge page.
Index size_class(Index bytes) {
  const Index step =
      std::clamp<Index>(detail::power_of_two_below(std::max<Index>(bytes, 1)) / 8, 512, huge_page);
  return detail::round_up(std::max<Index>(bytes, 1), step);
}

}  // namespace

bool Allocation::is_in_a_graph() const {
  return !std::ranges::all_of(graphs, &std::weak_ptr<void>::expired);
}

void Pool::count_as_used(Index bytes) {
  used_bytes_ += bytes;
  peak_bytes_ = std::max(peak_bytes_, used_bytes_);
  reported_peak_bytes_ = std::max(reported_peak_bytes_, used_bytes_);
}

Allocation Pool::take_idle(Index bytes) {
  const std::scoped_lock lock{mutex_};
  for (auto size = idle_.lower_bound(bytes); size != idle_.end() && size->first < bytes + bytes / 8;
       ++size) {
    if (size->second.empty()) continue;
    Allocation allocation = std::move(size->second.back().allocation);
    size->second.pop_back();
    idle_bytes_ -= allocation.bytes;
    count_as_used(allocation.bytes);
    return allocation;
  }
  return {};
}

Allocation Pool::take(Index bytes) {
  bytes = std::min(size_class(bytes), device_.info().max_allocation_bytes);
  Allocation allocation = take_idle(bytes);
  if (allocation.memory) return allocation;
  const Blocking blocking;
  std::unique_lock lock{mutex_};
  const Index most_idle = peak_bytes_ + device_.info().memory_bytes / 16;
  const bool needs_trimming = idle_bytes_ > most_idle || !in_graphs_.empty();
  lock.unlock();
  if (needs_trimming) trim(most_idle);
  allocation.memory = current_queue(device_).allocate(Type::u8, {bytes}).memory().owner;
  allocation.bytes = bytes;
  lock.lock();
  count_as_used(bytes);
  return allocation;
}

void Pool::give(Allocation allocation, bool is_reusable) {
  // The host's allocations rarely fail: it ends a process instead. With this it can take the pages
  // back when it is short. Using them again costs a quarter more, so some are kept as they are.
  if (device_.info().backend == Backend::cpu && allocation.bytes >= large_bytes &&
      idle_bytes() + allocation.bytes > device_.info().memory_bytes / 16)
    madvise(allocation.memory.get(), static_cast<std::size_t>(allocation.bytes), MADV_FREE);
  {
    const std::scoped_lock lock{mutex_};
    used_bytes_ -= allocation.bytes;
    if (allocation.is_in_a_graph()) return in_graphs_.push_back(std::move(allocation));
    // A replay may still be running on any stream, which only freeing waits for.
    if (is_reusable && allocation.graphs.empty()) {
      const Index bytes = allocation.bytes;
      idle_[bytes].push_back({std::move(allocation), given_++});
      idle_bytes_ += bytes;
      return;
    }
  }
  const Blocking blocking;
  allocation.memory.reset();
}

void Pool::trim(Index most) {
  const Blocking blocking;
  std::vector<Allocation> freed;  // outlives the lock, as a driver may wait before it frees
  const std::scoped_lock lock{mutex_};
  const auto unneeded = std::ranges::partition(in_graphs_, &Allocation::is_in_a_graph);
  std::ranges::move(unneeded, std::back_inserter(freed));
  in_graphs_.erase(unneeded.begin(), unneeded.end());
  if (idle_bytes_ <= most) return;

  std::vector<Idle*> by_age;
  for (auto& [bytes, list] : idle_) {
    for (Idle& idle : list) by_age.push_back(&idle);
  }
  std::ranges::sort(by_age, {}, &Idle::age);
  freed.reserve(freed.size() + by_age.size());
  for (auto oldest = by_age.begin(); idle_bytes_ > most; ++oldest) {
    idle_bytes_ -= (*oldest)->allocation.bytes;
    freed.push_back(std::move((*oldest)->allocation));
  }
  for (auto& [bytes, list] : idle_)
    std::erase_if(list, [](const Idle& idle) { return !idle.allocation.memory; });
  std::erase_if(idle_, [](const auto& size) { return size.second.empty(); });
}

Index Pool::idle_bytes() {
  const std::scoped_lock lock{mutex_};
  return idle_bytes_;
}

MemoryUse Pool::use() {
  const std::scoped_lock lock{mutex_};
  return {used_bytes_, reported_peak_bytes_};
}

void Pool::reset_reported_peak() {
  const std::scoped_lock lock{mutex_};
  reported_peak_bytes_ = used_bytes_;
}

}  // namespace headrace::runtime
