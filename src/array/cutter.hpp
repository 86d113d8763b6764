#pragma once

#include <algorithm>

#include "array/node.hpp"

namespace headrace::array {

/// Decides where a long run of calls is cut into plans.
///
/// Cutting after a fixed count would meet a loop at another place each time, and each place needs
/// its own kernels. So each place is ranked by the calls just before it, and the cut is made where
/// the best rank so far comes round again. Places with few live arrays rank best, as those are
/// stored.
class Cutter {
 public:
  /// Whether to cut after this call.
  bool is_due_after(const Node& node, int live_arrays) {
    const auto signature =
        static_cast<std::uint32_t>(node.kind) << 8 | static_cast<std::uint32_t>(node.function);
    recent_ = recent_ * 4 + (signature + 1) * 0x9E3779B1U;  // forgets a call after 16 more
    const std::pair rank{live_arrays, recent_};
    // A cut stores the live arrays, so it should be rarer where they are large.
    calls_ += node.layout->size < 1 << 20 ? 2 : 1;
    if (calls_ > least_calls / 4 && calls_ <= least_calls) best_ = std::min(best_, rank);
    return calls_ > least_calls && (rank.second == best_.second || calls_ >= 2 * least_calls);
  }

  void restart() { *this = {}; }

 private:
  static constexpr int least_calls = 1024;

  int calls_ = 0;
  std::uint32_t recent_ = 0;
  std::pair<int, std::uint32_t> best_{INT32_MAX, 0};
};

}  // namespace headrace::array
