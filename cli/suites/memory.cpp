#include "suites/memory.hpp"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "failure.hpp"

namespace headrace::cli {

void check_that_they_fit(const std::vector<Allocation>& arrays, const DeviceInfo& info) {
  double total = 0;
  for (const Allocation& array : arrays) {
    const auto bytes = static_cast<double>(array.bytes);
    total += bytes;
    if (array.bytes > info.max_allocation_bytes) {
      stop("{} does not fit in memory: it needs {:.1f} GB in one piece, and {} allows {:.1f} GB",
           array.name, bytes / 1e9, info.id, static_cast<double>(info.max_allocation_bytes) / 1e9);
    }
  }
  // The rest is for scratch, the roofs and the eviction buffer.
  if (const double usable = 0.75 * static_cast<double>(info.memory_bytes); total > usable) {
    stop("the arrays do not fit in memory: they need {:.1f} GB, and {} has {:.1f} GB to spare",
         total / 1e9, info.id, usable / 1e9);
  }
}

Roof RoofStore::provide(Traffic traffic, Index bytes) {
  bytes = std::min(bytes, room_);
  Index held = bytes;
  for (const Roof& roof : roofs_) {
    if (roof.traffic == traffic && std::abs(roof.bytes - bytes) <= bytes / 16) return roof;
    held += roof.bytes;
  }
  if (held > room_) {
    roofs_.clear();
    // An H100 is slower just after a large free, probably while its driver wipes the memory.
    constexpr double wiped_per_second = 100e9;
    std::this_thread::sleep_for(
        std::chrono::duration<double>{static_cast<double>(held - bytes) / wiped_per_second});
  }
  roofs_.push_back({traffic, bytes, timer_.roof(traffic, bytes)});
  return roofs_.back();
}

}  // namespace headrace::cli
