#include "gpu/level2/dense_product.hpp"

#include <algorithm>
#include <optional>

#include "core/index_math.hpp"
#include "gpu/level2/arguments.hpp"

namespace headrace::gpu {
namespace {

using namespace detail;

constexpr Index run_bytes = 16;

const Recipe& dense_recipe() {
  static const Recipe& recipe =
      level2_recipe({"level2/product/dense_chunk.h", "level2/product/dense_product.cl"},
                    {"sum_chunks", "add_chunks"}, {"BY_ROWS", "GROUP_SIZE", "COLUMNS", "VECTORS"});
  return recipe;
}

const Recipe& single_recipe() {
  static const Recipe& recipe = level2_recipe(
      {"level2/single.h", "level2/product/dense_chunk.h", "level2/product/single_dense_product.cl"},
      {"multiply_single"}, {"BY_ROWS", "GROUP_SIZE", "COLUMNS", "VECTORS", "DOWN_SHIFT"});
  return recipe;
}

/// Whether every run of 16 bytes is whole and aligned.
bool has_vectors(const GpuQueue& queue, const Product& product) {
  return is_aligned(queue, product.a, run_bytes) &&
         (product.shape.rows | product.shape.pitch) * size_of(product.type) % run_bytes == 0;
}

/// What a group covers in one step of its loop.
struct Step {
  Step(const Product& product, const DensePolicy& policy) {
    const Index rows = policy.threads_down * run_bytes / size_of(product.type);
    const Index columns = Index{policy.columns} * policy.group_size / policy.threads_down;
    outputs = product.sums_rows() ? rows : columns;
    terms = product.sums_rows() ? columns : rows;
    blocks = divide_up(product.outputs, outputs);
    count = divide_up(product.sums_rows() ? product.shape.columns : product.shape.rows, terms);
  }

  Index outputs;
  Index terms;
  Index blocks;  // of outputs
  Index count;   // of steps that a block needs
};

/// For row sums of a medium matrix, where a second launch would cost too much: one wave of large
/// groups, at most one on each compute unit, that sum whole rows. Empty for any other product.
std::optional<DensePolicy> one_wave_policy(const GpuQueue& queue, const Product& product,
                                           const Settings& settings) {
  const Index units = queue.device().info().compute_units;
  const Index column_bytes = product.shape.rows * size_of(product.type);
  const Index columns = product.shape.columns;
  Index down = power_of_two_above(divide_up(column_bytes, units * run_bytes));
  const Index most_bytes = (size_of(product.type) > 2 ? 2048 : 1536) << 10;  // for one group
  if (!product.sums_rows() || product.members > 1 || columns < 1024 || down < 4 || down > 32 ||
      down * run_bytes * columns > most_bytes) {
    return std::nullopt;
  }
  // In a short loop, reading whole cache lines gains more than the idle compute units lose.
  if (columns <= 2048) down = std::max<Index>(down, 8);
  DensePolicy policy{group_size_on(queue, settings.get(Knob::group_size, 512)),
                     settings.get(Knob::columns_per_step, 8), static_cast<int>(down), 0};
  if (policy.threads_down > policy.group_size) return std::nullopt;
  policy.steps = Step{product, policy}.count;
  return policy;
}

/// For the sums of a few long columns: how many a group takes, so that the last group has as many.
int even_share_of(Index columns) {
  return static_cast<int>(divide_up(columns, divide_up(columns, 5)));
}

void launch_single(GpuQueue& queue, const Kernels& kernels, const driver::Grid& grid,
                   const Product& product, int down_shift) {
  static_assert(sizeof(SingleProduct) + 5 * sizeof(void*) <= PROMPT_ARGUMENT_BYTES);
  const SingleProduct single{
      .a_offset = product.a.offset,
      .rows = product.shape.rows,
      .columns = product.shape.columns,
      .pitch = product.shape.pitch,
      .x = single_of(product.x),
      .y = single_of(product.y),
      .alpha = single_of(product.alpha, product.type),
      .beta = single_of(product.beta, product.type),
      .narrow_x = product.x.narrow ? 1 : 0,
      .narrow_y = product.y.narrow ? 1 : 0,
      .sum = static_cast<int>(product.sums_rows() ? product.terms.rows : product.terms.columns),
      .down_shift = down_shift};
  queue.launch(kernels[0], grid, single, product.a.handle, product.x.address.handle,
               product.y.address.handle, product.alpha.address.handle, product.beta.address.handle);
}

}  // namespace

DensePolicy choose_dense_policy(const GpuQueue& queue, const Product& product,
                                const Settings& settings) {
  if (const auto policy = one_wave_policy(queue, product, settings)) return *policy;
  const Index units = queue.device().info().compute_units;
  const Index runs =
      power_of_two_above(divide_up(product.shape.rows * size_of(product.type), run_bytes));
  const Index element = size_of(product.type);
  const Index bytes = product.members * product.shape.columns * product.shape.rows * element;
  const bool is_long = bytes > units * (768 << 10);
  const bool is_opencl = queue.device().info().backend == Backend::opencl;
  // OpenCL cannot state a register budget, and its compiler issues eight scalar loads as two
  // batches. In a long call two columns are faster with vector loads too.
  const bool wants_few_loads =
      is_opencl && !product.sums_rows() && (is_long || !has_vectors(queue, product));
  // In c64 the occupancy is three groups with four columns each, or four with two. A size that is
  // just over one wave of the former is two full waves of the latter.
  const Index outputs = product.outputs * product.members;
  const bool overflows_wave =
      element == 16 && !product.sums_rows() && outputs > 12 * units && outputs <= 16 * units;
  const bool has_few_columns =
      !product.sums_rows() && runs >= 256 && product.outputs < 32 && product.outputs % 4 != 0;
  const int columns = wants_few_loads || overflows_wave ? 2
                      : has_few_columns                 ? even_share_of(product.outputs)
                                                        : 4;
  DensePolicy policy{group_size_on(queue, settings.get(Knob::group_size, 256)),
                     settings.get(Knob::columns_per_step, columns), 0, 0};
  // Half as many threads down a short column halve the work of the sum across threads.
  const Index wanted = !product.sums_rows() && runs >= 16 && runs <= 32 ? runs / 2 : runs;
  policy.threads_down = static_cast<int>(std::min<Index>({wanted, 256, policy.group_size}));
  const auto groups = [&] { return Step{product, policy}.blocks * product.members; };
  // A second launch takes as long as reading this many bytes.
  const bool is_small = bytes <= units * (320 << 10);
  while (product.sums_rows() && policy.threads_down > (is_small ? 2 : 32) &&
         groups() < (is_small ? 3 * units / 2 : 32 * units)) {
    policy.threads_down /= 2;
  }
  // The last block of rows takes as long as any, however few it has.
  const auto wastes_threads = [&] {
    const Step step{product, policy};
    return step.blocks * step.outputs > product.outputs * 8 / 7;
  };
  while (product.sums_rows() && runs > 256 && policy.threads_down > 64 && wastes_threads()) {
    policy.threads_down /= 2;
  }
  const Index needed = Step{product, policy}.count;
  // In a long call, a partial last wave costs more than a second launch. OpenCL's threshold is
  // lower, as its second launch cannot overlap the first.
  const Index enough_groups = (is_long ? (is_opencl ? 12 : 32) : 3) * units;
  const bool has_enough_groups = !product.sums_rows() && groups() >= enough_groups;
  const Index longest = is_opencl && is_long ? 32 : 16;
  const bool is_one_chunk = needed <= (is_small ? 32 : has_enough_groups ? longest : 6);
  // Small chunks shorten the tail of the last wave, but make more partial sums, which must stay in
  // the cache.
  const Index fewest = product.sums_rows() && bytes > units * (6 << 20) ? 8 : 4;
  const Index most = std::clamp<Index>(std::max(needed / 1024, std::min<Index>(needed / 256, 16)),
                                       fewest, 1 << 16);
  policy.steps = is_one_chunk ? needed : divide_up(needed, divide_up(needed, most));
  return policy;
}

void run_dense_product(GpuQueue& queue, const Product& product, const DensePolicy& policy) {
  const Step step{product, policy};
  const Index chunks = divide_up(step.count, policy.steps);
  const auto down_shift = static_cast<int>(log2_floor(policy.threads_down));
  const Access access = access_of(queue, product);
  const bool is_single = chunks == 1 && product.members == 1 && !access.tables;
  // Short columns have many heights of group, which share a program.
  const bool fixes_height = is_single && product.shape.rows * size_of(product.type) >= 1024;
  const Kernels& kernels =
      queue.kernels({.recipe = is_single ? &single_recipe() : &dense_recipe(),
                     .type = product.type,
                     .access = access,
                     .constants = {product.sums_rows() ? 1 : 0, policy.group_size, policy.columns,
                                   has_vectors(queue, product), fixes_height ? down_shift : -1}});
  if (is_single)
    return launch_single(queue, kernels, {step.blocks, policy.group_size, true}, product,
                         down_shift);

  const Index finish_outputs =
      std::max<Index>(policy.group_size / power_of_two_above(divide_up(chunks, 4)), 4);
  const Index finishing_groups = divide_up(product.outputs, finish_outputs);
  const DenseSchedule schedule{.chunk_length = static_cast<int>(policy.steps * step.terms),
                               .blocks = static_cast<unsigned>(step.blocks),
                               .chunks = static_cast<unsigned>(chunks),
                               .down_shift = down_shift,
                               .finish_shift = static_cast<int>(log2_floor(finish_outputs)),
                               .finishing_groups = static_cast<unsigned>(finishing_groups)};
  const Index groups = product.members * step.blocks * chunks;
  void* const scratch =
      chunks > 1 ? queue.scratch(groups * step.outputs * size_of(compute_type(product.type)))
                 : nullptr;
  launch_product(queue, kernels[0], {groups, policy.group_size, true}, product, schedule, scratch);
  if (chunks == 1) return;
  launch_product(queue, kernels[1], {product.members * finishing_groups, policy.group_size, true},
                 product, schedule, scratch);
}

}  // namespace headrace::gpu
