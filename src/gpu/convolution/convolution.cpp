#include "gpu/convolution/convolution.hpp"

#include "core/index_math.hpp"
#include "gpu/convolution/product.hpp"
#include "gpu/convolution/winograd.hpp"
#include "gpu/level2/arguments.hpp"

namespace headrace::gpu {
namespace convolution {
namespace {

using detail::divide_up;
using detail::round_up;
using detail::Windowing;
using detail::WindowPass;

const Recipe& pack_recipe() {
  static const Recipe& recipe = *new Recipe{
      {"convolution/arguments.h", "convolution/pack.cl"}, {"pack_weights"}, {"GROUP_SIZE"}};
  return recipe;
}

void run_in_place(GpuQueue& queue, const Product& product) {
  const ProductPlan plan{queue, product};
  const Index bytes = plan.partial_bytes();
  plan.launch(queue, product, {bytes > 0 ? queue.scratch(bytes) : nullptr});
}

/// With a copy of the weights whose rows are whole vectors, whatever their own layout.
void run_packed(GpuQueue& queue, const Windowing& p, const Filters& filters, Index rows,
                Index channels) {
  const Index vector = 16 / size_of(p.type);
  const Index pitch = round_up(rows, vector);
  const Index tap = channels * pitch;
  const Index member = p.down.taps * p.across.taps * tap;
  const Filters packed{nullptr, 0, member, 1, pitch, p.across.taps * tap, tap};
  const Index bytes = round_up(p.groups * member * size_of(p.type), scratch_alignment);
  Product product = product_of(p, packed);
  const ProductPlan plan{queue, product, vector};
  void* const scratch = product.factor_handle = queue.scratch(bytes + plan.partial_bytes());

  const Packing packing{place_of(filters), place_of(packed), p.groups,     rows, pitch,
                        channels,          p.down.taps,      p.across.taps};
  const Index groups =
      p.groups * divide_up(pitch, PACKED_ROWS) * divide_up(channels, group_size / PACKED_ROWS);
  const Kernels& kernels =
      queue.kernels({.recipe = &pack_recipe(), .type = p.type, .constants = {group_size}});
  queue.launch(kernels[0], {groups, group_size, true}, packing, filters.handle, scratch);
  plan.launch(queue, product, {scratch, bytes});
}

void run_directly(GpuQueue& queue, const Windowing& p) {
  const Filters f = filters_of(p);
  const bool is_forward = p.pass == WindowPass::forward;
  const Index rows = is_forward ? p.group_outputs : p.group_inputs;
  const Index strides =
      rows | f.channel | (p.down.taps > 1 ? f.down : 0) | (p.across.taps > 1 ? f.across : 0);
  const bool has_vectors =
      f.row == 1 && is_aligned(queue, {f.handle, f.offset, strides * size_of(p.type)}, 16);
  if (p.pass == WindowPass::weight_gradient || has_vectors)
    return run_in_place(queue, product_of(p, f));
  run_packed(queue, p, f, rows, is_forward ? p.group_inputs : p.group_outputs);
}

}  // namespace
}  // namespace convolution

bool try_convolution_by_products(GpuQueue& queue, const detail::Windowing& windowing) {
  const DeviceInfo& info = queue.device().info();
  if (!detail::convolution::is_product(windowing) ||
      info.max_group_size < convolution::group_size || info.shared_memory_bytes < (32 << 10))
    return false;
  if (!convolution::try_winograd(queue, windowing)) convolution::run_directly(queue, windowing);
  return true;
}

}  // namespace headrace::gpu
