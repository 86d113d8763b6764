#include "gpu/level2/small_product.hpp"

#include "gpu/level2/arguments.hpp"

namespace headrace::gpu {
namespace {

using namespace detail;

const Recipe& small_product_recipe() {
  static const Recipe& recipe = level2_recipe(
      {"level2/product/local_buffer.h", "level2/product/packed_buffer.h",
       "level2/product/small_product.cl"},
      {"multiply_small"}, {"GROUP_SIZE", "BUFFER_SIZE", "IS_PACKED", "ONE_RUN", "FILLS_SQUARE"});
  return recipe;
}

/// Whether the buffer keeps the matrix's pitch. Column sums have no bank conflicts if that is odd.
bool is_one_run(const Product& product) {
  const Shape& shape = product.shape;
  return shape.curve != 0 || (product.is_dense() && shape.pitch == shape.rows &&
                              (product.sums_rows() || shape.rows % 2 != 0));
}

bool fills_square(const Product& product) {
  return product.is_mirrored() && product.terms.diagonal != DIAGONAL_NONE &&
         std::max(product.shape.below, product.shape.above) >= product.shape.rows - 1;
}

/// The schedule, except for how a group's threads are divided among members.
SmallSchedule lay_out_member(const Product& product) {
  const Shape& shape = product.shape;
  const bool is_packed = packs(product);
  const Index elements = is_packed ? shape.rows * (shape.rows + 1) / 2 : shape.rows * shape.columns;
  const Index packed_pitch = shape.below > 0 ? shape.rows - 1 : 1;
  const Index pitch = is_one_run(product) ? shape.pitch : is_packed ? packed_pitch : shape.rows | 1;
  SmallSchedule schedule{};
  schedule.elements = static_cast<int>(elements);
  schedule.pitch = static_cast<int>(pitch);
  schedule.per_rows = reciprocal_of(shape.rows);
  schedule.x_length = static_cast<int>(product.sums_rows() ? shape.columns : shape.rows);
  schedule.x_start = matrix_room(product.type, is_packed ? elements : pitch * shape.columns);
  schedule.y_start = schedule.x_start + buffer_room(product.type, schedule.x_length);
  schedule.member_size =
      schedule.y_start +
      (product.beta.is_known_zero() ? 0 : buffer_room(product.type, product.outputs));
  return schedule;
}

}  // namespace

bool is_small(const Product& product) {
  const Shape& shape = product.shape;
  if (std::max({shape.rows, shape.columns, product.outputs}) > 128) return false;
  if (shape.curve != 0) return packs(product);
  const bool is_narrow_band = shape.columns >= 48 && 4 * (shape.below + shape.above) < shape.rows;
  return !is_narrow_band;
}

BufferPolicy choose_small_policy(const GpuQueue& queue, const Product& product) {
  // Room for an output for every thread, but no more: that would lower the occupancy.
  const Index wanted = 128 / product.outputs * lay_out_member(product).member_size *
                       size_of(compute_type(product.type));
  const Index bytes = wanted <= (12 << 10) ? 12 << 10 : wanted <= (18 << 10) ? 18 << 10 : 36 << 10;
  return {group_size_on(queue, 128), buffer_size_on(queue, product.type, bytes)};
}

bool try_small_product(GpuQueue& queue, const Product& product, const BufferPolicy& policy) {
  const auto [group_size, buffer_size] = policy;
  SmallSchedule schedule = lay_out_member(product);
  const Index fitting = buffer_size / schedule.member_size;
  if (fitting == 0) return false;
  // As many members as fit, but not so many that some compute unit is left with no group.
  const Index thread_sets = group_size / product.outputs;
  const Index spread = product.members / queue.device().info().compute_units;
  schedule.members = static_cast<int>(std::max<Index>(std::min({fitting, thread_sets, spread}), 1));
  schedule.member_threads = group_size / schedule.members;
  schedule.per_member_threads = reciprocal_of(schedule.member_threads);

  const Kernels& kernels =
      queue.kernels({.recipe = &small_product_recipe(),
                     .type = product.type,
                     .access = access_of(queue, product),
                     .constants = {group_size, buffer_size, packs(product), is_one_run(product),
                                   fills_square(product)}});
  launch_product(queue, kernels[0], {divide_up(product.members, schedule.members), group_size},
                 product, schedule, nullptr);
  return true;
}

}  // namespace headrace::gpu
