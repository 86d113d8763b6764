#include <cstdlib>

#include "cpu/fused/executor.hpp"
#include "cpu/prefetch.hpp"

namespace headrace::cpu::fused {
namespace {

using detail::Space;

constexpr Index tile_width = 256;
constexpr Index tile_height_bytes = 4 * line_bytes;

/// Whether an input is dense along `axis`, though the outputs are dense along the first.
bool crosses(const Job& job, const Space& space, int input, int axis) {
  return job.accesses[input].first && space.axes[axis].strides[input] == 1 &&
         std::abs(space.axes[0].strides[input]) > 2;
}

/// An axis that some input crosses along, or 0.
int crossing_axis(const Job& job, const Space& space) {
  for (int axis = 1; axis < space.rank; ++axis) {
    for (int input = 0; input < job.inputs; ++input) {
      if (crosses(job, space, input, axis)) return axis;
    }
  }
  return 0;
}

/// Turns off prefetches for broadcast inputs that are small enough to stay in cache.
void trust_cache(Job& job, const Space& space) {
  for (int k = 0; k < job.inputs; ++k) {
    Index bytes = job.plan.operands[k].size;
    for (const Axis& axis : axes_of(space)) bytes *= axis.strides[k] != 0 ? axis.extent : 1;
    if (static_cast<double>(bytes) <= own_cache_bytes) job.accesses[k].ahead = 0;
  }
}

/// Goes through tiles of the first two axes. The inputs that cross are transposed a tile at a time.
void map_tiles(Executor& executor, Job& job, const Space& space, double bytes) {
  const Blocks blocks{axes_of(space), std::min<Index>(job.plan.block_size, tile_width), 2};
  job.lay_out(0, job.operands, {&blocks}, blocks);
  Index transposed_size = 1;
  Index transposed_count = 0;
  for (int k = 0; k < job.operands; ++k) {
    Access& access = job.accesses[k];
    if (access.ahead != 0 && blocks.cut == 0) {
      access.ahead = 2 * space.axes[1].strides[k] * job.plan.operands[k].size;
    }
    if (k >= job.inputs || !crosses(job, space, k, 1)) continue;
    access.way = Access::Way::transposed;
    transposed_size = std::max(transposed_size, job.plan.operands[k].size);
    ++transposed_count;
  }

  const Index width = blocks.cut == 0 ? blocks.chunk : blocks.inner;
  const Index block_rows = blocks.cut == 0 ? 1 : blocks.chunk;
  const Index height = detail::round_up(tile_height_bytes / transposed_size, block_rows);
  // Rows that are a power of two apart would compete for a few sets of the cache.
  const Index pitch = block_rows == 1 ? width + line_bytes / transposed_size : width;
  const Index tile_bytes = detail::round_up(height * pitch * transposed_size, line_bytes);
  Space grid = space;
  for (const auto& [axis, side] : {std::pair{0, width}, std::pair{1, height}}) {
    grid.axes[axis].extent = detail::divide_up(space.axes[axis].extent, side);
    for (int k = 0; k < job.operands; ++k) grid.axes[axis].strides[k] *= side;
  }
  const Blocks tiles{axes_of(grid), 1};

  const auto map_tile = [&](Evaluator& evaluator, const Cursor& tile) {
    const Index columns = std::min(width, space.axes[0].extent - tile.place(0) * width);
    const Index rows = std::min(height, space.axes[1].extent - tile.place(1) * height);
    Offsets offsets = tile.offsets();
    for (Index row = 0; row < rows; row += block_rows) {
      std::byte* transposed = evaluator.spare();
      for (int k = 0; k < job.inputs; ++k) {
        if (job.accesses[k].way != Access::Way::transposed) continue;
        const auto [size, moves] = job.plan.operands[k];
        if (row == 0) {
          moves->transpose(transposed, pitch, job.accesses[k].first + offsets[k] * size,
                           space.axes[0].strides[k], columns, rows);
        }
        evaluator.supply(k, transposed + row * pitch * size);
        transposed += tile_bytes;
      }
      evaluator.finish({}, offsets, columns * std::min(block_rows, rows - row));
      move_along(space.axes[1], block_rows, job.operands, offsets);
    }
  };
  executor.reserve_threads(job, bytes, 0, transposed_count * tile_bytes);
  executor.share(tiles.count, [&](Evaluator& evaluator, Range range) {
    Cursor tile{tiles, job.operands, range.first};
    for (Index k = 0; k < range.size(); ++k, tile.advance()) map_tile(evaluator, tile);
  });
}

}  // namespace

void run_mapping(Executor& executor, const detail::Mapping& mapping) {
  const Space& space = mapping.space;
  Job job = executor.start(mapping.bound,
                           moving_operands(axes_of(space), 0, mapping.bound.program->inputs));
  const double bytes = static_cast<double>(space.size()) * job.bytes_of(0, job.operands);
  if (const int axis = crossing_axis(job, space);
      axis != 0 && space.axes[0].extent * space.axes[axis].extent >= 128) {
    Space turned = space;
    std::rotate(turned.axes.begin() + 1, turned.axes.begin() + axis,
                turned.axes.begin() + axis + 1);
    return map_tiles(executor, job, turned, bytes);
  }
  const Blocks blocks{axes_of(space), job.plan.block_size};
  job.lay_out(0, job.operands, {&blocks}, blocks);
  trust_cache(job, space);
  executor.reserve_threads(job, bytes, 0);
  executor.share(blocks.count, [&](Evaluator& evaluator, Range range) {
    Cursor block{blocks, job.operands, range.first};
    for (Index k = 0; k < range.size(); ++k, block.advance()) {
      evaluator.finish({}, block.offsets(), block.elements());
    }
  });
}

}  // namespace headrace::cpu::fused
