#include "gpu/level2/panel_product.hpp"

#include <algorithm>
#include <bit>

#include "gpu/level2/arguments.hpp"
#include "gpu/level2/local_buffer.hpp"
#include "gpu/level2/small_product.hpp"

namespace headrace::gpu {
namespace {

using namespace detail;

#include "kernels/level2/product/panel_schedule.h"

bool suits_panels(const Product& product) {
  const Shape& shape = product.shape;
  const Index element = size_of(product.type);
  const Index gap = shape.pitch - shape.rows;
  const Index column_bytes = shape.rows * element;
  // Such columns leave no thread of dense_chunk.h idle, and it is then the faster.
  const bool fills_steps = column_bytes >= 16 && shape.columns >= 1024 && gap == 0 &&
                           std::has_single_bit(static_cast<std::uint64_t>(column_bytes));
  // A group of small_product.cl has several such members.
  const bool is_tiny = column_bytes * shape.columns < (3 << 10) && is_small(product);
  return gap >= 0 && gap <= std::max(64 / element, shape.rows / 8) && !fills_steps && !is_tiny;
}

/// How many of a member's outputs a group can have.
Index fitting_outputs(const GpuQueue& queue, const Product& product, const BufferPolicy& policy) {
  const Shape& shape = product.shape;
  const Index packing = buffer_packing(product.type);
  const Index workspace = queue.device().dialect().shuffles ? 0 : policy.group_size;
  const Index room = (policy.buffer_size - workspace - 6 * buffer_line(product.type) - 1) * packing;
  const Index for_y = product.beta.is_known_zero() ? 0 : packing;
  if (product.sums_columns()) return (room - shape.rows * packing) / (shape.pitch + for_y);
  return (shape.pitch + packing) * shape.columns + for_y * shape.rows <= room ? shape.rows : 0;
}

/// A small member gets a small group, so that a compute unit holds more of them.
BufferPolicy choose_panel_policy(const GpuQueue& queue, const Product& product) {
  BufferPolicy policy{};
  for (const auto& [threads, kib] : {std::pair{64, 6}, {64, 13}, {128, 27}, {256, 47}}) {
    policy = {group_size_on(queue, threads), buffer_size_on(queue, product.type, kib << 10)};
    if (fitting_outputs(queue, product, policy) >= product.outputs) break;
  }
  return policy;
}

/// Enough to keep the group busy. Columns an even pitch apart conflict in the banks, so they get
/// enough to hold that to two ways.
int threads_per_output(const Product& product, Index outputs, Index group_size) {
  const Index pitch = product.shape.pitch;
  const Index for_banks =
      product.sums_rows() ? 1 : std::min(pitch & -pitch, 128 / size_of(product.type)) / 2;
  return static_cast<int>(
      std::clamp<Index>(std::max(power_of_two_below(group_size / outputs), for_banks), 1,
                        std::min<Index>(32, group_size)));
}

}  // namespace

bool try_panel_product(GpuQueue& queue, const Product& product) {
  static const Recipe& recipe = level2_recipe(
      {"level2/product/panel_schedule.h", "level2/product/local_buffer.h",
       "level2/product/panel_product.cl"},
      {"multiply_panels"}, {"GROUP_SIZE", "BUFFER_SIZE", "BY_ROWS", "THREADS_PER_OUTPUT"});
  if (!suits_panels(product)) return false;
  const Shape& shape = product.shape;
  const BufferPolicy policy = choose_panel_policy(queue, product);
  const Index fitting = fitting_outputs(queue, product, policy);
  if (fitting < std::min<Index>(3, product.outputs)) return false;

  const Index panels = divide_up(product.outputs, fitting);
  const Index outputs = divide_up(product.outputs, panels);
  const int x_start =
      matrix_room(product.type, (product.sums_rows() ? shape.columns : outputs) * shape.pitch);
  const Index terms = product.sums_rows() ? shape.columns : shape.rows;
  const PanelSchedule schedule{.panels = static_cast<unsigned>(panels),
                               .outputs = static_cast<int>(outputs),
                               .x_start = x_start,
                               .y_start = x_start + buffer_room(product.type, terms)};
  const Kernels& kernels =
      queue.kernels({.recipe = &recipe,
                     .type = product.type,
                     .access = access_of(queue, product),
                     .constants = {policy.group_size, policy.buffer_size, product.sums_rows(),
                                   threads_per_output(product, outputs, policy.group_size)}});
  launch_product(queue, kernels[0], {product.members * panels, policy.group_size}, product,
                 schedule, nullptr);
  return true;
}

}  // namespace headrace::gpu
