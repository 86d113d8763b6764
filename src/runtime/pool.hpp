#pragma once

#include <map>
#include <memory>
#include <vector>

#include "core/fork.hpp"
#include "headrace/framework.hpp"
#include "headrace/queue.hpp"

namespace headrace::runtime {

/// A block of a device's memory, and the work that may still be using it.
struct Allocation {
  std::shared_ptr<void> memory;
  Index bytes = 0;
  std::unique_ptr<Queue> last;              // null on the CPU, where work ends with its call
  std::vector<std::weak_ptr<void>> graphs;  // that have captured work on it, and may replay that

  bool is_in_a_graph() const;
};

/// Keeps the memory of dropped arrays. A driver is slow to allocate and to free, and the host's new
/// pages fault when they are first written.
///
/// Before it takes more from the device, it keeps no more idle than has been in use at once, plus a
/// sixteenth of the device's memory.
class Pool {
 public:
  explicit Pool(Device device) : device_{device} {}

  /// Of at least `bytes`. Work on it must follow its `last` queue.
  Allocation take(Index bytes);

  /// Unless `is_reusable`, the memory goes to the driver as soon as no graph needs it.
  void give(Allocation allocation, bool is_reusable);

  /// Frees the allocations that have been idle longest, until `most` bytes are left.
  void trim(Index most);

  Index idle_bytes();
  MemoryUse use();
  void reset_reported_peak();

 private:
  struct Idle {
    Allocation allocation;
    Index age;  // the count of allocations given back before it
  };

  /// With no memory if none fits.
  Allocation take_idle(Index bytes);
  void count_as_used(Index bytes);

  Device device_;
  detail::ForkSafeMutex mutex_;
  std::map<Index, std::vector<Idle>> idle_;  // by size, the latest last
  std::vector<Allocation> in_graphs_;
  Index given_ = 0;
  Index idle_bytes_ = 0;
  Index used_bytes_ = 0;
  Index peak_bytes_ = 0;
  Index reported_peak_bytes_ = 0;
};

}  // namespace headrace::runtime
