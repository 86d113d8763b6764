#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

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

  /// Work must go on this timer's queue.
  using Work = std::function<void()>;

  /// The time of one call.
  double seconds(const Work& work);

  /// The same for each of several. Their samples alternate, so that a drifting clock or a busy
  /// neighbour affects them alike.
  std::vector<double> compare(const std::vector<Work>& works);

  /// The roof: a plain kernel that moves `bytes` in all, with memory of its own.
  Work roof(Traffic traffic, Index bytes);

  /// A plain kernel whose threads all read the same `set_bytes`, `passes` times between them. Its
  /// rate shows which cache holds that many. They must be a multiple of 16 KiB.
  Work reread(Index set_bytes, Index passes);

 private:
  void evict_caches(int extra_launches);

  Queue queue_;
  TimerOptions options_;
  View read_result_;
  std::optional<View> eviction_buffer_;
};

}  // namespace headrace
