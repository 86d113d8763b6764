#include <cstdlib>

#include "cpu/fused/executor.hpp"

namespace headrace::cpu::fused {
namespace {

/// Memory is slow in shorter runs.
constexpr Index least_run_bytes = 8 * line_bytes;

/// Those along which a strided input does not move, so that its packed tile serves again.
AxisSet axes_that_reuse_packing(const Job& job) {
  AxisSet axes = 0;
  for (int k = 0; k < job.inputs && job.tiling.rank() > 1; ++k) {
    if (!job.memories[k].first || std::abs(job.tiling.axis(0).strides[k]) <= 1) continue;
    for (int j = 1; j < job.tiling.rank(); ++j)
      axes |= AxisSet{job.tiling.axis(j).strides[k] == 0} << j;
  }
  return axes;
}

/// A tile is a run of the outputs. If that would cut a large input into short runs, it instead
/// grows along both in turn, as far as L1 allows. Returns the axis to walk first: the next tile
/// then goes on with that input's runs.
AxisSet choose_map_tiles(Job& job) {
  Tiling& tiling = job.tiling;
  const Tiling empty = tiling;
  const Index widest = *std::ranges::max_element(job.plan.sizes);
  // This tile of the inputs and the next stay in L1.
  const double element_bytes =
      std::max(job.bytes_of(0, job.inputs), job.bytes_of(job.inputs, job.operands));
  tiling.fill(Tiling::own_order,
              detail::power_of_two_below(std::max<Index>(
                  (12 << 10) / static_cast<Index>(element_bytes), job.plan.block_size)));
  AxisList<int> crossing;
  for (int k = 0; k < job.inputs && crossing.size() < 2 && tiling.rank() > 1; ++k) {
    const Index size = job.plan.sizes[k];
    const Index bytes = job.size_of_operand(k);
    const bool is_large =
        8 * (bytes / size) >= job.size_of_operand(job.inputs) / job.plan.sizes[job.inputs];
    if (is_large &&
        tiling.run(k) * size < std::min({least_run_bytes, bytes, tiling.elements() * size}))
      crossing.push(k);
  }
  if (crossing.size() == 0) return axes_that_reuse_packing(job);
  const Index capacity = std::max<Index>((32 << 10) / widest, 1);
  tiling = empty;
  for (Index run = 16; run < capacity && 3 * tiling.elements() <= capacity; run *= 2) {
    tiling.grow(Tiling::own_order, run);
    for (const int k : crossing) tiling.grow(k, run);
  }
  tiling.fill(Tiling::own_order, capacity);
  return tiling.cut_of(crossing[0]);
}

}  // namespace

void run_mapping(Executor& executor, const detail::Mapping& mapping) {
  const std::span<const Axis> axes = axes_of(mapping.space);
  Job job = executor.start(mapping.bound, moving_operands(axes, 0, mapping.bound.program->inputs));
  job.traffic = static_cast<double>(mapping.space.size()) * job.bytes_of(0, job.operands);
  for (const Axis& axis : axes) job.tiling.add(axis);
  job.tiling.settle(choose_map_tiles(job));
  job.lay_out(0, job.operands);
  executor.reserve_threads(job, {});
  executor.share(job.tiling.tiles(), [&](Evaluator& evaluator, Range range) {
    Walk walk{job, evaluator, range.first};
    for (Index k = range.first; k < range.end; ++k) {
      const Cursor& tile = walk.next();
      evaluator.finish({}, tile, job.tiling.elements(tile.shape()));
    }
  });
}

}  // namespace headrace::cpu::fused
