#pragma once

// The device memory of a row: room for its arrays, and its roof.

#include <string>
#include <vector>

#include "headrace/timer.hpp"

namespace headrace::cli {

struct Allocation {
  std::string name;
  Index bytes;
};

/// Stops unless the device can hold them all at once.
void check_that_they_fit(const std::vector<Allocation>& arrays, const DeviceInfo& info);

struct Roof {
  Traffic traffic;
  Index bytes;
  Timer::Work work;

  /// A roof's time is linear in bytes.
  double seconds_for(Index other_bytes, double seconds) const {
    return seconds * static_cast<double>(other_bytes) / static_cast<double>(bytes);
  }
};

/// Keeps roofs for later rows.
class RoofStore {
 public:
  RoofStore(Timer& timer, const DeviceInfo& info) : timer_{timer}, room_{info.memory_bytes / 8} {}

  /// One of nearly this size, or as near as fits.
  Roof provide(Traffic traffic, Index bytes);

 private:
  Timer& timer_;
  Index room_;
  std::vector<Roof> roofs_;
};

}  // namespace headrace::cli
