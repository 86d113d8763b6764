#include "gpu/level2/thin_product.hpp"

#include <algorithm>

#include "core/index_math.hpp"
#include "gpu/level2/arguments.hpp"

namespace headrace::gpu {

using namespace detail;

bool try_thin_product(GpuQueue& queue, const Product& product) {
  static const Recipe& recipe = level2_recipe({"level2/product/thin_product.cl"}, {"multiply_thin"},
                                              {"GROUP_SIZE", "ROWS", "COLUMNS"});
  const Shape& shape = product.shape;
  const Index row_bytes = shape.columns * size_of(compute_type(product.type));
  if (!product.sums_rows() || product.members == 1 || shape.columns > 16 ||
      !has_unit_steps(product))
    return false;
  const Index rows = std::clamp<Index>(48 / row_bytes, 1, 8);
  const Index threads = divide_up(shape.rows, rows);
  const Index all_threads = threads * product.members;
  const bool is_coalesced = threads * size_of(product.type) >= 64;
  if (!is_coalesced || std::max(all_threads, shape.pitch * shape.columns) > (1 << 30)) return false;

  const int group_size = group_size_on(queue, 256);
  const Kernels& kernels = queue.kernels(
      {.recipe = &recipe,
       .type = product.type,
       .access = access_of(queue, product),
       .constants = {group_size, static_cast<int>(rows), static_cast<int>(shape.columns)}});
  launch_product(queue, kernels[0], {divide_up(all_threads, group_size), group_size}, product,
                 static_cast<unsigned>(threads), nullptr);
  return true;
}

}  // namespace headrace::gpu
