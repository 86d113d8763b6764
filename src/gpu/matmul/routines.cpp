#include "gpu/matmul/routines.hpp"

#include <algorithm>

#include "core/index_math.hpp"
#include "gpu/matmul/tile_shape.hpp"

namespace headrace::gpu {
namespace {

using detail::divide_up;

#include "kernels/matmul/terms.h"

const FusedRecipe& recipe_with(std::vector<std::string_view> files, bool sums_by_warps = false) {
  files.insert(files.end(), {"matmul/terms.h", "matmul/shares.h", "matmul/tiles.h"});
  if (sums_by_warps) files.emplace_back("matmul/warp_shares.h");
  files.insert(files.end(), {sums_by_warps ? "matmul/warp_sums.h" : "matmul/thread_sums.h",
                             "matmul/product.cl"});
  // clang-format off
  return fused_recipe(std::move(files), {"multiply_matrices", "add_splits"},
      {"GROUP_SIZE", "OCCUPANCY", "MEMBERS", "DEPTH", "STEP", "SLICES", "LOCAL_VALUES",
       "IS_SYMMETRIC", "IS_DEEP", "IS_PADDED", "IS_BF16_PRODUCT",
       "PLAIN", "FETCHED", "IN_VECTORS", "SAME_FOR_TERMS", "SAME_FOR_LINES",
       "USED_A", "ALONG_DEPTH_A", "WIDTH_A", "LINES_A", "HELD_A", "START_A", "PITCH_A", "MEMBER_PITCH_A",
       "USED_B", "ALONG_DEPTH_B", "WIDTH_B", "LINES_B", "HELD_B", "START_B", "PITCH_B", "MEMBER_PITCH_B"});
  // clang-format on
}

const FusedRecipe& recipe_for(Type type, bool sums_by_warps) {
  static const FusedRecipe& f32 = recipe_with({"common/f32.h", "common/real.h"});
  static const FusedRecipe& f64 = recipe_with({"common/f64.h", "common/real.h"});
  static const FusedRecipe& f64_by_warps =
      recipe_with({"common/f64.h", "common/real.h", "matmul/mma_f64.h"}, true);
  static const FusedRecipe& narrow_by_warps =
      recipe_with({"common/f32.h", "common/real.h", "matmul/mma_tf32.h"}, true);
  static const FusedRecipe& c32 = recipe_with({"common/f32.h", "common/complex.h"});
  static const FusedRecipe& c64 = recipe_with({"common/f64.h", "common/complex.h"});
  static const FusedRecipe& u32 = recipe_with({"matmul/u32.h"});
  static const FusedRecipe& u64 = recipe_with({"matmul/u64.h"});
  switch (compute_type(type)) {
    case Type::f32: return sums_by_warps ? narrow_by_warps : f32;
    case Type::f64: return sums_by_warps ? f64_by_warps : f64;
    case Type::c32: return c32;
    case Type::c64: return c64;
    default: return size_of(type) == 4 ? u32 : u64;
  }
}

/// If the tiles are too few to fill the device, the terms are split so that they make whole waves.
TiledProduct cut_into_groups(const DeviceInfo& info, const detail::MatrixProduct& product,
                             const TileShape& shape) {
  const auto [rows, columns] = product.counts;
  TiledProduct cut{.rows = rows,
                   .columns = columns,
                   .members = product.batch.size(),
                   .row_tiles = divide_up(rows, shape.sides[0].lines),
                   .column_tiles = divide_up(columns, shape.sides[1].lines),
                   .splits = 1};
  const Index tiles = cut.members * cut.row_tiles * cut.column_tiles;
  const Index wave = info.compute_units * shape.occupancy;
  const Index steps = divide_up(product.depth.extent, shape.depth);
  // A split's partial sums are written and read again, so it should have several times as many
  // terms.
  const Index least_terms = 4 * std::min(shape.sides[0].lines, shape.sides[1].lines);
  const Index most = std::clamp<Index>(product.depth.extent / least_terms, 1, steps);
  const auto use_of_waves = [&](Index splits) {
    return static_cast<double>(tiles * splits) /
           static_cast<double>(detail::round_up(tiles * splits, wave));
  };
  for (Index waves = 1; waves <= 8 && use_of_waves(cut.splits) < 0.9; ++waves) {
    const Index splits = std::clamp<Index>(waves * wave / tiles, 1, most);
    if (use_of_waves(splits) > use_of_waves(cut.splits)) cut.splits = splits;
  }
  return cut;
}

void run_tiled_product(GpuQueue& queue, const detail::MatrixProduct& product) {
  detail::Bound bound = product.bound;
  Walk walk{queue, bound, CachePolicy::standard};
  walk.add(product.depth);
  walk.add(product.lines);
  walk.add(product.batch);
  const TileShape shape = tile_shape_for(queue, product, walk);
  const DeviceInfo& info = queue.device().info();
  const TiledProduct cut = cut_into_groups(info, product, shape);

  // The outputs have no memory of their own, so their places carry the result and its partial sums.
  const Index size = cut.members * cut.rows * cut.columns;
  const Index partial_bytes = cut.splits * size * size_of(compute_type(product.type));
  const int outputs = bound.program->inputs;
  bound.starts[outputs] = {product.result.handle, product.result.offset};
  bound.starts[outputs + 1] = {
      cut.splits > 1 ? queue.scratch(partial_bytes) : product.result.handle, 0};

  const auto& [a, b] = shape.sides;
  const auto used = [&](int side) { return static_cast<int>(product.inputs[side]); };
  const auto plain = [&](int side) { return product.is_plain[side] ? used(side) : 0; };
  // clang-format off
  const Kernels& kernels = walk.kernels(recipe_for(product.type, shape.sums_by_warps), 0, 1, {},
      {shape.group_size, shape.occupancy, shape.members, shape.depth, shape.step, shape.slices,
       shape.local_values, shape.is_symmetric, product.depth.extent > shape.depth,
       product.depth.extent < shape.depth, product.type == Type::bf16,
       plain(0) | plain(1), shape.fetched, shape.in_vectors, shape.same_for_terms, shape.same_for_lines,
       used(0), a.is_along_depth, a.width, a.lines, a.held, a.start, a.pitch, a.member_pitch,
       used(1), b.is_along_depth, b.width, b.lines, b.held, b.start, b.pitch, b.member_pitch});
  // clang-format on
  const Index groups =
      divide_up(cut.members, shape.members) * cut.row_tiles * cut.column_tiles * cut.splits;
  walk.launch(kernels[0], {groups, shape.group_size, true}, cut);
  if (cut.splits == 1) return;

  // Few results get several threads each.
  const Index results = std::clamp<Index>(
      std::max(size / (4 * info.compute_units), 4 * shape.group_size / cut.splits),
      std::min(8, shape.group_size), shape.group_size);
  const auto shift = static_cast<int>(detail::log2_floor(results));
  walk.launch(kernels[1], {divide_up(size, Index{1} << shift), shape.group_size, true}, cut, shift);
}

bool is_for_library(const GpuQueue& queue, const detail::MatrixProduct& product) {
  // On NVIDIA's OpenCL, CLBlast is slower than the tiles, and takes seconds to compile.
  if (queue.device().dialect().nvidia_architecture != 0) return false;
  const auto [thin, wide] = std::minmax(product.counts[0], product.counts[1]);
  // Libraries keep 16-bit reals narrow on the chip, but only if all runs are whole vectors.
  const bool stays_narrow =
      size_of(product.type) == 2 && (thin | wide | product.depth.extent) % 8 == 0;
  return thin > detail::max_thin_side || (stays_narrow && wide > detail::max_thin_side);
}

}  // namespace

void run_matrix_product(GpuQueue& queue, const detail::MatrixProduct& problem) {
  auto& stream = static_cast<driver::Stream&>(queue.stream());
  const auto in_library = [&](const detail::Gemm& gemm) {
    // A batch with no single stride takes several calls. The tiles take one launch, which is faster
    // if a call would not give each compute unit a large tile.
    const bool is_small_part =
        gemm.count < problem.batch.size() && size_of(problem.type) > 2 &&
        Index{gemm.m} * gemm.n < queue.device().info().compute_units * 128 * 128 / gemm.count;
    return !is_small_part &&
           stream.multiply(gemm, [&](Index bytes) { return queue.scratch(bytes); });
  };
  if (!is_for_library(queue, problem) || !run_as_gemms(problem, in_library))
    run_tiled_product(queue, problem);
}

}  // namespace headrace::gpu
