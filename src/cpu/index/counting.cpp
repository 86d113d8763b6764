// Each task counts a span of the places in a table of its own. The first one's is the result, and
// the others are then added to that.

#include <cmath>

#include "cpu/fused/prologue.hpp"
#include "cpu/index/routines.hpp"
#include "problems/index.hpp"

namespace headrace::cpu {
namespace {

using detail::Counting;
using fused::ValueBlock;

/// A table's last entry is for the highest key.
template <class Key, class Count>
void count_keys(const Counting& problem, const ValueBlock& block, Count* table) {
  const auto bins = static_cast<std::uint64_t>(problem.bins);
  auto highest = static_cast<std::uint64_t>(table[bins]);
  for (const std::uint64_t key : std::span(block.of<Key>(0), block.count)) {
    if (key < bins) ++table[key];
    highest = std::max(highest, key);
  }
  table[bins] = static_cast<Count>(std::min<std::uint64_t>(highest, UINT32_MAX));
}

template <class Real, class Count>
void count_in_bins(const Counting& problem, const ValueBlock& block, Count* table) {
  const auto* const edges = static_cast<const Real*>(problem.edges.handle);
  const Index bins = problem.bins;
  const auto scale = static_cast<Real>(problem.edges.scale);
  const auto margin = static_cast<Real>(problem.edges.margin);
  const Real first = edges[0];
  const Real last = edges[bins];
  for (const Real value : std::span(block.of<Real>(0), block.count)) {
    if (!(value >= first && value <= last)) continue;
    // A guess that is NaN gives all the bins.
    const Real guess = (value - first) * scale;
    auto low = static_cast<Index>(std::max<Real>(0, guess - margin));
    Index count =
        std::min(static_cast<Index>(std::min(static_cast<Real>(bins), guess + margin)), bins - 1) -
        low + 1;
    for (; count > 1; count -= count / 2) low += value >= edges[low + count / 2] ? count / 2 : 0;
    ++table[low];
  }
}

template <class Count>
void count_places(const Counting& problem, fused::PrologueReader& reader, Range places,
                  Count* table) {
  const Type type = detail::value_type(problem.values, 0);
  const auto count = type == Type::f32    ? count_in_bins<float, Count>
                     : type == Type::f64  ? count_in_bins<double, Count>
                     : size_of(type) == 4 ? count_keys<std::uint32_t, Count>
                                          : count_keys<std::uint64_t, Count>;
  reader.read(places, [&](const ValueBlock& block) { count(problem, block, table); });
}

}  // namespace

void run_counting(detail::QueueImpl& queue, fused::Executor& executor, const Counting& problem) {
  const Index size = detail::places_of(problem.values).size();
  fused::PrologueJob job{executor, problem.values, 8 * static_cast<double>(size)};
  const Index bins = problem.bins;
  const Index pitch = detail::round_up(bins + 1, 32);
  // A table repays its clearing and adding only if it counts enough, and its counts have 32 bits.
  const Index tasks = std::max(std::clamp<Index>(2 * size / pitch, 1, job.threads()),
                               detail::divide_up(size, UINT32_MAX));
  const Index span = detail::divide_up(size, tasks);
  const Index words = (tasks - 1) * pitch;
  auto* const counts = static_cast<Index*>(problem.counts);
  auto* const tables = static_cast<std::uint32_t*>(queue.scratch(4 * words));
  job.share(tasks, [&](fused::PrologueReader& reader, Range range) {
    for (Index k = range.first; k < range.end; ++k) {
      const Range places{k * span, std::min(size, (k + 1) * span)};
      if (k == 0) {
        count_places(problem, reader, places, counts);
      } else {
        std::fill_n(tables + (k - 1) * pitch, pitch, 0);
        count_places(problem, reader, places, tables + (k - 1) * pitch);
      }
    }
  });
  if (tasks == 1) return;

  constexpr Index block = 2048;
  const auto add_block = [&](Index number) {
    const Index end = std::min(bins, (number + 1) * block);
    for (Index first = 0; first < words; first += pitch) {
      for (Index bin = number * block; bin < end; ++bin) counts[bin] += tables[first + bin];
    }
  };
  parallel_for(threads_for(4 * static_cast<double>(words)), detail::divide_up(bins, block),
               add_block);
  for (Index first = 0; first < words; first += pitch)
    counts[bins] = std::max<Index>(counts[bins], tables[first + bins]);
}

}  // namespace headrace::cpu
