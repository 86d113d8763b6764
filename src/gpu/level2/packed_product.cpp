#include "gpu/level2/packed_product.hpp"

#include "gpu/level2/arguments.hpp"
#include "gpu/level2/local_buffer.hpp"

namespace headrace::gpu {
namespace {

using namespace detail;

/// Whether to give each member one group. Tiles balance a small batch better, but leave many
/// threads idle on short columns and narrow types.
bool suits_groups(const GpuQueue& queue, const Product& product) {
  const Index n = product.shape.rows;
  const Index element = size_of(product.type);
  const Index largest = product.shape.curve == 0 ? 200 : std::min<Index>(512, 4096 / element);
  if (!packs(product) || n > largest) {
    return false;
  }
  const Index units = queue.device().info().compute_units;
  return product.members >= (n <= 192 || element == 2 ? n * units / 64 : 16 * units);
}

/// Each group runs for long, so the last wave must be nearly full. The buffer's size sets NVIDIA's
/// occupancy to 4, 6 or 8 groups.
BufferPolicy choose_packed_policy(const GpuQueue& queue, const Product& product) {
  const Index per_unit = divide_up(product.members, queue.device().info().compute_units);
  const Index at_once = divide_up(per_unit, divide_up(per_unit, 8));
  // Packing takes many instructions, which more groups at once can overlap with their waits.
  const bool wants_many = product.shape.curve == 0 && per_unit > 16 && size_of(product.type) <= 8;
  const int kib = wants_many ? 13 : at_once <= 4 ? 47 : at_once <= 6 ? 36 : 27;
  return {group_size_on(queue, at_once <= 4 ? 256 : 128),
          buffer_size_on(queue, product.type, kib << 10)};
}

}  // namespace

bool try_packed_product(GpuQueue& queue, const Product& product) {
  static const Recipe& recipe = level2_recipe(
      {"level2/product/local_buffer.h", "level2/product/packed_buffer.h",
       "level2/product/packed_product.cl"},
      {"multiply_packed"},
      {"GROUP_SIZE", "BUFFER_SIZE", "ROW_SUMS", "COLUMN_SUMS", "THREADS_PER_COLUMN", "ONE_RUN"});
  if (!suits_groups(queue, product)) return false;
  const auto [group_size, buffer_size] = choose_packed_policy(queue, product);
  const driver::Dialect& dialect = queue.device().dialect();
  const Index n = product.shape.rows;
  const int threads_per_column = n * size_of(product.type) > 2048 ? 8 : 4;

  const Index sums = 2 * n + (dialect.shuffles ? 0 : group_size);
  const Index line = buffer_line(product.type);
  const Index x_start = (buffer_size - sums - buffer_room(product.type, n)) / line * line;
  const Index panel_size = (x_start - line) * buffer_packing(product.type);
  if (panel_size < 2 * n) return false;

  const PackedSchedule schedule{.panel_size = static_cast<int>(panel_size),
                                .x_start = static_cast<int>(x_start),
                                .sums_start = static_cast<int>(buffer_size - sums)};
  const Kernels& kernels = queue.kernels(
      {.recipe = &recipe,
       .type = product.type,
       .access = access_of(queue, product),
       .constants = {group_size, buffer_size, product.sums_rows(), product.sums_columns(),
                     threads_per_column, product.shape.curve != 0}});
  launch_product(queue, kernels[0], {product.members, group_size}, product, schedule, nullptr);
  return true;
}

}  // namespace headrace::gpu
