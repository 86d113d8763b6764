#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "headrace/export.hpp"
#include "headrace/queue.hpp"
#include "headrace/view.hpp"

namespace headrace {

/// How a plain kernel moves its bytes. A copy reads one half of them and writes the other.
enum class Traffic : std::uint8_t { read, fill, copy };

struct TimerOptions {
  int samples = 10;
  int warmups = 2;
  /// false: the median of single calls, each after the caches are evicted.
  /// true: the mean of calls made back to back.
  bool warm = false;
};

/// Times work with the device's own clock.
class HEADRACE_API Timer {
 public:
  explicit Timer(const Queue& queue, const TimerOptions& options = {});

  /// The time of one call of `work`, which must put its work on this timer's queue.
  double seconds(const std::function<void()>& work);

  /// The roof: the time of a plain kernel that moves `bytes` in all, timed the same way.
  double roof_seconds(Traffic traffic, Index bytes);

 private:
  void evict_caches();

  Queue queue_;
  TimerOptions options_;
  View read_result_;
  std::optional<View> eviction_buffer_;
};

}  // namespace headrace
