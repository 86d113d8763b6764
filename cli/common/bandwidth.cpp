#include "common/bandwidth.hpp"

#include <algorithm>

#include "headrace/timer.hpp"

namespace headrace::cli {

Bandwidth measure_bandwidth(Device device) {
  const Index bytes = std::min(Index{1} << 30, device.info().max_allocation_bytes / 4);
  const Queue queue{device};
  Timer cold{queue};
  const auto rate = [&](Traffic traffic, Index moved) {
    return static_cast<double>(moved) / cold.seconds(cold.roof(traffic, moved)) / 1e9;
  };
  Bandwidth bandwidth{bytes,
                      rate(Traffic::read, bytes),
                      rate(Traffic::fill, bytes),
                      rate(Traffic::copy, 2 * bytes),
                      {}};
  // Enough that a GPU's L1 takes far longer over it than a launch does.
  const Index traffic = device.info().is_gpu ? Index{8} << 30 : Index{256} << 20;
  Timer warm{queue, {.samples = 1, .warmups = 0, .warm = true}};
  for (Index set = 16 << 10; set <= bytes; set *= 2) {
    const Index passes = std::max<Index>(traffic / set, 1);
    const double seconds = std::ranges::min(warm.compare(std::vector(4, warm.reread(set, passes))));
    bandwidth.working_sets.push_back({set, static_cast<double>(set * passes) / seconds / 1e9});
  }
  return bandwidth;
}

}  // namespace headrace::cli
